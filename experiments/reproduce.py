#!/usr/bin/env python3
"""Runs the published recipes over three seeds, and compares the methods by depth at equal wall time.

    reproduce.py [published] [conv] [depth] [--out runs/reproduce] [--seconds 20]

It needs the pcn package and matplotlib. Each core takes one run at a time. The folder gets a table in Markdown and a
plot for each part, and the same command goes on after an interruption. Exits 1 if a required figure is missed.
"""

import argparse
import csv
import json
import math
import os
import statistics
import sys
import time
import tomllib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pcn
from matplotlib.figure import Figure

HERE = Path(__file__).parent
SEEDS = (0, 1, 2)
Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Recipe:
    name: str
    file: str
    required: float | None = None  # Of the mean over the seeds.
    published: str = ""
    overrides: dict[str, Any] = field(default_factory=dict)
    cosine: str = ""  # The published cosine of the gradient to backprop's.


def pcx(steps: int, rate: float, momentum: float, learning_rate: float, decay: float) -> dict[str, Any]:
    inference = {"inference.steps": steps, "inference.rate": rate, "inference.momentum": momentum}
    return inference | {"learning.rate": learning_rate, "learning.weight_decay": decay}


BACKPROP = {"learning.rule": "backprop"}
CROSS_ENTROPY = pcx(5, 0.0131251, 0.4, 2.77075e-4, 8.4027e-4) | {"model.layers.1.energy": "cross-entropy"}
MNIST = pcx(8, 0.0105348, 0.65, 2.96893e-4, 3.55024e-4) | {"data.name": "mnist"}
# The published figures are PCX's best trials, and one seed of Sakana AI's PC-ALM.
PARTS = {
    "published": [
        Recipe("PC", "fashion-mnist.toml", 89.2, "89.88"),
        Recipe("PC, cross-entropy", "fashion-mnist.toml", 88.6, overrides=CROSS_ENTROPY),
        Recipe("Positive nudging", "methods/positive-nudge.toml", 89.1),
        Recipe("Negative nudging", "methods/negative-nudge.toml", 89.0),
        Recipe("iPC", "methods/incremental.toml", 89.3),
        Recipe("Backprop", "methods/z-il.toml", 89.2, "89.83", BACKPROP),
        Recipe("PC on MNIST", "fashion-mnist.toml", 98.1, "98.42", MNIST),
        Recipe("32 layers, backprop", "methods/deep-pc.toml", 75.5, "78.66", BACKPROP),
        Recipe("32 layers, PC", "methods/deep-pc.toml", 62, "68.13", cosine="0.604"),
        Recipe("32 layers, PC-ALM", "methods/deep-lagrangian.toml", 75.5, "77.75", cosine="0.909"),
        Recipe("Autoencoder, squared error", "generative/autoencoder.toml", 0.0112),
    ],
    "conv": [
        Recipe("Conv, PC", "fashion-mnist-conv.toml", 90.5),
        Recipe("Conv, backprop", "fashion-mnist-conv.toml", overrides=BACKPROP),
    ],
}
DEPTHS = (8, 16, 32, 64, 128)


def methods_at(depth: int) -> dict[str, dict[str, Any]]:
    """Where the error moves a layer a step, it gets twice the depth in steps, as in the 32-layer recipes."""
    slow = {"steps": 2 * depth, "rate": 0.2358855}
    return {
        "PC": {"inference": slow},
        "PC, automatic rate": {"inference": slow | {"rate": "auto"}},
        "Sequential": {"inference": {"method": "sequential", "steps": 4, "rate": 0.5}},
        "ePC": {"inference": {"method": "error", "steps": 4, "rate": 0.05}},
        "ePC, small rate": {"inference": {"method": "error", "steps": 4, "rate": 0.0005}},
        "PC-ALM": {"inference": slow | {"method": "lagrangian"}},
        "Backprop": {"learning": {"rule": "backprop"}},
    }


def on_each_core(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, jobs))


def write_table(file: Path, rows: Sequence[Sequence[str]]) -> None:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    file.write_text("\n".join([head, "|---" * len(rows[0]) + "|", *body, ""]))
    print(file.read_text())


def train(recipe: Recipe, out: Path, label: str, changes: dict[str, Any]) -> pcn.Run:
    folder = out / "-".join([*recipe.name.lower().replace(",", "").split(), label])
    settings = recipe.overrides | changes | {"compute.threads": 1}
    return pcn.train(HERE / recipe.file, folder, overrides=settings, resume=True, quiet=True)


def score(run: pcn.Run) -> float:
    """Percent right, or an autoencoder's mean squared error of a pixel."""
    if "test_accuracy" in run.summary:
        return float(100 * run.summary["test_accuracy"])
    return float(2 * run.summary["test_loss"] / math.prod(run.load_network().shapes[-1]))


def first_and_last_cosine(recipe: Recipe, out: Path) -> str:
    run = train(recipe, out, "diagnosed", {"train.record_diagnostics": True})
    with (run.folder / "iterations.csv").open() as file:
        cosines = [float(row["cosine/all"]) for row in csv.DictReader(file)]
    return f"{cosines[0]:.2f} at first, {statistics.mean(cosines[-50:]):.2f} at last (published {recipe.cosine})"


def reproduce(part: str, out: Path) -> bool:
    """Whether every required figure holds."""
    recipes = PARTS[part]
    jobs = [(recipe, seed) for recipe in recipes for seed in SEEDS]
    runs = iter(on_each_core(lambda job: train(job[0], out, str(job[1]), {"train.seed": job[1]}), jobs))
    cosines = on_each_core(lambda recipe: recipe.cosine and first_and_last_cosine(recipe, out), recipes)
    rows = [["Recipe", "Mean ± deviation", "Required", "Published", "Seconds", "Cosine to backprop"]]
    plot = Figure(figsize=(7, 4), layout="constrained")
    axes = plot.subplots()
    holds = True
    for recipe, cosine in zip(recipes, cosines, strict=True):
        own = [next(runs) for _ in SEEDS]
        scores = [score(run) for run in own]
        mean, classifies = statistics.mean(scores), "test_accuracy" in own[0].summary
        met = recipe.required is None or (mean >= recipe.required if classifies else mean <= recipe.required)
        holds &= met
        digits = 2 if classifies else 4
        figure = f"{mean:.{digits}f} ± {statistics.stdev(scores):.{digits}f}{'' if met else ' MISSED'}"
        seconds = f"{statistics.mean(run.summary['train_seconds'] for run in own):.1f}"
        rows.append([recipe.name, figure, str(recipe.required or ""), recipe.published, seconds, cosine])
        if classifies and len(epochs := own[0].metrics) > 1 and own[0].settings["data"]["name"] == "fashion-mnist":
            times = [sum(line["seconds"] for line in epochs[: end + 1]) for end in range(len(epochs))]
            axes.plot(times, [100 * line["test_accuracy"] for line in epochs], label=recipe.name)
    write_table(out / f"{part}.md", rows)
    axes.set(xscale="log", xlabel="seconds of training on one core", ylabel="test accuracy on Fashion-MNIST in %")
    axes.legend()
    plot.savefig(out / f"{part}.png")
    return holds


def train_for(seconds: float, depth: int, method: str, data: pcn.Data, out: Path) -> float:
    result = out / f"depth-{depth}-{method.lower().replace(',', '').replace(' ', '-')}-{seconds:g}s.json"
    if not result.exists():
        recipe = tomllib.loads((HERE / "methods/deep-pc.toml").read_text())
        recipe["model"]["layers"][1]["repeat"] = depth - 2
        trainer = pcn.Trainer(
            pcn.Network.from_experiment(recipe, (28, 28)),
            train={"batch": 64},
            data={"mean": 0.286, "std": 0.353},
            compute={"threads": 1},
            **methods_at(depth)[method],
        )
        start = time.perf_counter()

        def watch_the_clock(_: object) -> None:
            if time.perf_counter() - start > seconds:
                trainer.stop()

        try:
            trainer.fit(data.x_train, data.y_train, epochs=10**6, on_progress=watch_the_clock, on_epoch=watch_the_clock)
            accuracy = 100 * (trainer.evaluate(data.x_test, data.y_test).accuracy or 0)
        except pcn.DivergenceError:
            accuracy = math.nan
        result.write_text(json.dumps(accuracy))
    return float(json.loads(result.read_text()))


def study_depth(seconds: float, out: Path) -> None:
    data = pcn.load_data("fashion-mnist")
    jobs = [(depth, method) for method in methods_at(0) for depth in DEPTHS]
    results = iter(on_each_core(lambda job: train_for(seconds, *job, data, out), jobs))
    rows = [["Layers", *map(str, DEPTHS)]]
    plot = Figure(figsize=(7, 4), layout="constrained")
    axes = plot.subplots()
    for method in methods_at(0):
        accuracies = [next(results) for _ in DEPTHS]
        rows.append([method, *("diverged" if math.isnan(value) else f"{value:.1f}" for value in accuracies)])
        axes.plot(list(map(str, DEPTHS)), accuracies, marker="o", label=method)
    write_table(out / "depth.md", rows)
    axes.set(xlabel="layers", ylabel=f"test accuracy in % after {seconds:g} s on one core")
    axes.legend()
    plot.savefig(out / "depth.png")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--out", type=Path, default=Path("runs/reproduce"))
    parser.add_argument("--seconds", type=float, default=20, help="of each run of the depth study")
    args = parser.parse_args()
    known = [*PARTS, "depth"]
    if not set(args.parts) <= set(known):
        parser.error(f"expected parts among {', '.join(known)}, found {', '.join(args.parts)}")
    args.out.mkdir(parents=True, exist_ok=True)
    holds = True
    for part in args.parts or known:
        if part == "depth":
            study_depth(args.seconds, args.out)
        else:
            holds &= reproduce(part, args.out)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
