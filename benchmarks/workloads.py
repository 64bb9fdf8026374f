#!/usr/bin/env python3
"""Workload descriptions, as arrays for the peers and as experiments for pcn.

    workloads.py FILE WORKLOAD DIRECTORY [--batches N]

writes experiment.toml and a random data.npz for one workload of FILE into DIRECTORY.
A conv block is convolution, activation, max pool, with the sizes of CONV unless the workload
gives its own under "window"; a dense block is linear, activation; the last block is linear.
Each block predicts one node.
"""

import argparse
import json
import math
import pathlib
from collections.abc import Iterator
from typing import Any

import numpy as np

STATE_RATE = 0.1
WEIGHT_RATE = 1e-4
MAX_DATA_BYTES = 200_000_000
CONV = {"kernel": 3, "stride": 1, "padding": 1, "pool": 2}
Workload = dict[str, Any]


def load_workloads(file: pathlib.Path, names: list[str]) -> dict[str, Workload]:
    """Returns the workloads of `file` that `names` lists, or all of them if `names` is empty."""
    workloads = json.loads(file.read_text())
    if unknown := [name for name in names if name not in workloads]:
        raise SystemExit(f"{file} has no workload {', '.join(unknown)}; it has {', '.join(workloads)}")
    return {name: workloads[name] for name in names or workloads}


def window(w: Workload) -> tuple[int, int, int, int]:
    """The kernel, stride, padding and pool of each conv block."""
    sizes = CONV | w.get("window", {})
    return sizes["kernel"], sizes["stride"], sizes["padding"], sizes["pool"]


def blocks(w: Workload) -> Iterator[tuple[str, int, int]]:
    """Yields (kind, inputs, outputs) for each block."""
    shape = list(w["input"])
    kernel, stride, padding, pool = window(w)
    for channels in w.get("conv", []):
        yield "conv", shape[0], channels
        shape = [channels, *(((side + 2 * padding - kernel) // stride + 1) // pool for side in shape[1:])]
    width = math.prod(shape)
    for units in w["hidden"]:
        yield "dense", width, units
        width = units
    yield "last", width, w["output"]


def arrays(w: Workload) -> tuple[np.ndarray, np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((w["batch"], *w["input"]), dtype=np.float32)
    y = rng.standard_normal((w["batch"], w["output"]), dtype=np.float32)
    params = []
    kernel = window(w)[0]
    for kind, n_in, n_out in blocks(w):
        shape = (n_out, n_in, kernel, kernel) if kind == "conv" else (n_out, n_in)
        scale = np.float32(math.prod(shape[1:]) ** -0.5)
        params.append((rng.standard_normal(shape, dtype=np.float32) * scale, np.zeros(n_out, np.float32)))
    return x, y, params


def limit_batch_count(w: Workload, batch_count: int) -> int:
    """Returns `batch_count`, reduced so that the data set takes at most MAX_DATA_BYTES."""
    batch_bytes = 4 * w["batch"] * (math.prod(w["input"]) + w["output"])
    return min(batch_count, MAX_DATA_BYTES // batch_bytes)


def write_experiment(directory: pathlib.Path, w: dict[str, Any], batches: int) -> pathlib.Path:
    rng = np.random.default_rng(0)
    rows = batches * w["batch"]
    x = rng.standard_normal((rows, *w["input"]), dtype=np.float32)
    np.savez(directory / "data.npz", x_train=x, y_train=rng.standard_normal((rows, w["output"]), dtype=np.float32))
    activation = f'activation = "{w["activation"]}"'
    conv = "kernel = {}, stride = {}, padding = {}, pool = {}, ".format(*window(w)) + activation
    layers = [f'type = "conv", channels = {n}, {conv}' for n in w.get("conv", [])]
    layers += [f'type = "dense", units = {n}, {activation}' for n in w["hidden"]]
    layers += [f'type = "dense", units = {w["output"]}']
    file = directory / "experiment.toml"
    file.write_text(
        '[data]\npath = "data.npz"\n'
        f"[model]\nlayers = [{', '.join('{ ' + layer + ' }' for layer in layers)}]\n"
        f"[inference]\nsteps = {w['steps']}\nrate = {STATE_RATE}\n"
        f'[learning]\noptimizer = "adam"\nrate = {WEIGHT_RATE}\n'
        f"[train]\nepochs = 1\nbatch = {w['batch']}\n"
    )
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=pathlib.Path)
    parser.add_argument("name", metavar="WORKLOAD")
    parser.add_argument("directory", type=pathlib.Path)
    parser.add_argument("--batches", type=int, default=10)
    args = parser.parse_args()
    workload = load_workloads(args.file, [args.name])[args.name]
    args.directory.mkdir(parents=True, exist_ok=True)
    write_experiment(args.directory, workload, args.batches)


if __name__ == "__main__":
    main()
