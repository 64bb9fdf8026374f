"""Times all that is not a training step, from Python, beside jitted JAX, NumPy and safetensors: features.py

It needs the pcn package, jax, numpy and safetensors, and Debian's Fashion-MNIST. Files are in the page cache.
"""

import functools
import gzip
import itertools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pcn
from safetensors.numpy import load_file, save_file
from timing import medians, seconds

FASHION = Path("/usr/share/datasets/fashion-mnist")
NETWORKS = {"tiny": (12, 20, 20, 3), "large": (784, 1000, 1000, 10)}


def compare(title: str, peer: Callable[[], object], ours: Callable[[], object]) -> None:
    peer()
    repeats = max(1, round(0.05 / seconds(peer)))

    def timed(action: Callable[[], object]) -> Callable[[], float]:
        return lambda: sum(seconds(action) for _ in range(repeats)) / repeats

    theirs, own = medians(timed(peer), timed(ours), 3)
    print(f"{title}: peer {1e3 * theirs:.3g} ms, pcn {1e3 * own:.3g} ms: {theirs / own:.2f}x", flush=True)


def predict(weights: Any, layer: int, z: Any) -> Any:
    drive = z @ weights[layer][0] + weights[layer][1]
    return drive if layer == len(weights) - 1 else jnp.tanh(drive)


def forward(weights: Any, x: Any) -> list[Any]:
    return list(itertools.accumulate(range(len(weights)), lambda z, layer: predict(weights, layer, z), initial=x))


@jax.jit
def jax_predict(weights: Any, x: Any) -> Any:
    return forward(weights, x)[-1]


@jax.jit
def jax_evaluate(weights: Any, x: Any, y: Any) -> Any:
    outputs = forward(weights, x)[-1]
    return 0.5 * jnp.sum((outputs - jax.nn.one_hot(y, outputs.shape[1])) ** 2), jnp.mean(outputs.argmax(1) == y)


@jax.jit
def jax_relax(weights: Any, x: Any, y: Any) -> Any:
    _, first, *later, output = forward(weights, x)

    def energy(zs: list[Any]) -> Any:
        mus = [first, *(predict(weights, layer + 1, z) for layer, z in enumerate(zs))]
        pairs = zip([*zs, jax.nn.one_hot(y, output.shape[1])], mus, strict=True)
        return sum(0.5 * jnp.sum((z - mu) ** 2) for z, mu in pairs)

    def step(_: Any, zs: list[Any]) -> list[Any]:
        return [z - 0.1 * g for z, g in zip(zs, jax.grad(energy)(zs), strict=True)]

    return jax.lax.fori_loop(0, 20, step, [first, *later])[0]


def time_network(name: str, sizes: tuple[int, ...], folder: Path) -> None:
    layers = [*(pcn.Dense(units, activation="tanh") for units in sizes[1:-1]), pcn.Dense(sizes[-1])]
    network = pcn.Network(sizes[0], layers)
    arrays = dict(network.weights)
    weights = [(jnp.array(arrays[f"layers.{i}.weight"].T), jnp.array(arrays[f"layers.{i}.bias"])) for i in range(3)]
    trainer, relaxation = pcn.Trainer(network), pcn.Relaxation(network, inference={"steps": 20, "rate": 0.1})
    random = np.random.default_rng(0)

    def time_rows(rows: int) -> None:
        x, y = random.standard_normal((rows, sizes[0]), np.float32), random.integers(sizes[-1], size=rows, dtype="i4")
        case = f"{name}, {rows} rows"
        compare(f"predict, {case}", lambda: np.asarray(jax_predict(weights, x)), lambda: trainer.predict(x))
        compare(f"evaluate, {case}", lambda: float(jax_evaluate(weights, x, y)[0]), lambda: trainer.evaluate(x, y))

        def relax() -> object:
            relaxation.start({"input": x, "output": y})
            relaxation.relax()
            return relaxation.state(1)

        if rows < 1000:
            compare(f"20 relaxing steps, {case}", lambda: np.asarray(jax_relax(weights, x, y)), relax)

    for rows in (1, 100, 20_000):
        time_rows(rows)

    def save_durably() -> None:
        save_file(arrays, folder / "peer.partial")
        with open(folder / "peer.partial") as file:
            os.fsync(file.fileno())
        os.replace(folder / "peer.partial", folder / "peer")

    compare(f"save, {name}", save_durably, lambda: network.save(folder / "ours"))
    held = {key: array.copy() for key, array in arrays.items()}

    def load_into_model() -> None:
        for key, array in load_file(folder / "ours").items():
            np.copyto(held[key], array)

    compare(f"load, {name}", load_into_model, lambda: network.load(folder / "ours"))


def time_loading(folder: Path) -> None:
    def read_idx() -> list[Any]:
        return [np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8) for file in sorted(FASHION.glob("*.gz"))]

    compare("Fashion-MNIST, gzipped IDX", read_idx, lambda: pcn.load_data("fashion-mnist", folder=FASHION))
    data = pcn.load_data("fashion-mnist", folder=FASHION)
    np.savez(folder / "stored.npz", x_train=data.x_train, y_train=data.y_train)
    np.savez_compressed(folder / "deflated.npz", x_train=data.x_train, y_train=data.y_train)
    np.save(folder / "floats.npy", data.x_train.astype(np.float32))
    np.savetxt(folder / "table.csv", data.x_train.reshape(60_000, -1)[:10_000], "%d", ",")
    readers: dict[str, Callable[[Path], object]] = {
        "stored.npz": lambda path: dict(np.load(path)),
        "deflated.npz": lambda path: dict(np.load(path)),
        "floats.npy": np.load,
        "table.csv": lambda path: np.loadtxt(path, np.float32, delimiter=","),
    }
    for file, read in readers.items():
        compare(file, functools.partial(read, folder / file), functools.partial(pcn.load_data, path=folder / file))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for network_name, network_sizes in NETWORKS.items():
            time_network(network_name, network_sizes, Path(scratch))
        time_loading(Path(scratch))
