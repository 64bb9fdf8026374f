"""What a second core gives through ranks, replicas and sweeps, and what sharing cores costs: scaling.py PCN

It needs numpy, mpirun, taskset and two idle cores.
"""

import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import HERE, output_of
from timing import medians, seconds
from workloads import write_experiment

WORKLOADS = json.loads((HERE / "workloads.json").read_text())
CORES = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
ROUNDS = 3


def fresh(command: list[str], folder: Path) -> list[str]:
    return [*command, "--out", tempfile.mkdtemp(dir=folder)]


def train_seconds(command: list[str], folder: Path) -> float:
    return float(json.loads(output_of(fresh(command, folder)))["train_seconds"])


def time_replicas(pcn: str, name: str, batches: int, folder: Path) -> None:
    train = [pcn, "train", str(write_experiment(folder, WORKLOADS[name], batches)), "--threads", "1"]
    for form, command in {"ranks": ["mpirun", "-n", "2", *train], "replicas": [*train, "--device", "cpu,cpu"]}.items():
        alone, together = (functools.partial(train_seconds, each, folder) for each in (train, command))
        one, two = medians(alone, together, ROUNDS)
        print(f"{name}: one {1e3 * one / batches:.3g} ms, two {form} {1e3 * two / batches:.3g} ms: {one / two:.2f}x")


def time_sweep(pcn: str, folder: Path) -> None:
    file = write_experiment(folder, WORKLOADS["mlp-small"], 100)
    file.write_text(file.read_text().replace("epochs = 1", "epochs = 4") + "[sweep]\nseeds = 8\n")

    def on(cores: list[str]) -> float:
        return seconds(lambda: output_of(fresh(["taskset", "-c", ",".join(cores), pcn, "sweep", str(file)], folder)))

    one, two = medians(lambda: on(CORES[:1]), lambda: on(CORES), ROUNDS)
    print(f"a sweep of eight runs: {one:.2f} s on one core, {two:.2f} s on two: {one / two:.2f}x")


def time_sharing(pcn: str, name: str, batches: int, folder: Path) -> None:
    file = write_experiment(folder, WORKLOADS[name], batches)
    train = ["taskset", "-c", ",".join(CORES), pcn, "train", str(file), "--set", "train.epochs=5"]

    def together() -> float:
        runs = [subprocess.Popen(fresh(train, folder), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in "ab"]
        return float(statistics.mean(json.loads(run.communicate()[0])["train_seconds"] for run in runs))

    alone, shared = medians(lambda: train_seconds(train, folder), together, ROUNDS)
    print(f"{name}: two runs on the same two cores each keep {alone / shared:.0%} of their speed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_replicas(sys.argv[1], "mlp-wide", 40, Path(scratch))
        time_replicas(sys.argv[1], "conv-small", 10, Path(scratch))
        time_sweep(sys.argv[1], Path(scratch))
        time_sharing(sys.argv[1], "mlp-small", 150, Path(scratch))
        time_sharing(sys.argv[1], "mlp-online", 600, Path(scratch))
