"""Times whole commands beside the same job as a Python script: commands.py PCN

It needs jax, matplotlib, numpy and safetensors. Start-up counts on both sides, as it does for a user.
"""

import functools
import sys
import tempfile
from pathlib import Path

import numpy as np
from compare import output_of
from timing import medians, seconds
from workloads import write_experiment

RUNS = {
    "tiny": ({"input": [12], "hidden": [20, 20], "output": 3, "batch": 10}, 10),
    "large": ({"input": [784], "hidden": [1000, 1000], "output": 10, "batch": 10}, 2000),
}
FORWARD = """
import sys, jax, numpy as np
from safetensors.numpy import load_file
w, data = load_file(sys.argv[1] + "/model.safetensors"), np.load(sys.argv[2])
@jax.jit
def forward(w, z):
    for i in range(3):
        z = (jax.numpy.tanh(z) if i else z) @ w[f"layers.{i}.weight"].T + w[f"layers.{i}.bias"]
    return z
"""
EVALUATE = FORWARD + 'print(((forward(w, data["x_train"]) - data["y_train"]) ** 2).sum(1).mean() / 2)'
PREDICT = FORWARD + "np.save(sys.argv[3], forward(w, data))"
DRAW = """
import sys, numpy as np
from matplotlib.figure import Figure
runs = [np.loadtxt(run + "/iterations.csv", delimiter=",", skiprows=1) for run in sys.argv[2:]]
figure = Figure()
for column, axes in enumerate(figure.subplots(2), 1):
    for run in runs:
        axes.plot(run[:, column])
figure.savefig(sys.argv[1])
"""


def time_run(pcn: str, name: str, folder: Path) -> None:
    workload, batches = RUNS[name]
    file = write_experiment(folder, workload | {"activation": "tanh", "steps": 2}, batches)
    first, second, data, inputs, outputs = (str(folder / part) for part in ("a", "b", "data.npz", "x.npy", "y.npy"))
    for run in (first, second):
        output_of([pcn, "train", str(file), "--out", run])
    np.save(inputs, np.load(data)["x_train"])

    def timed(command: list[str]) -> float:
        Path(outputs).unlink(missing_ok=True)
        return seconds(lambda: output_of(command))

    jobs = {
        "evaluate": ([EVALUATE, first, data], [first, "--split", "train"]),
        "predict": ([PREDICT, first, inputs, outputs], [first, inputs, "--out", outputs]),
        "compare": ([DRAW, f"{folder}/plot.svg", first, second], [first, second, "--out", f"{folder}/plot.html"]),
    }
    for job, (script, arguments) in jobs.items():
        peer, own = ([sys.executable, "-c", *script], [pcn, job, *arguments])
        theirs, ours = medians(functools.partial(timed, peer), functools.partial(timed, own), 3)
        print(f"{job}, {name}: peer {1e3 * theirs:.0f} ms, pcn {1e3 * ours:.0f} ms: {theirs / ours:.1f}x", flush=True)


if __name__ == "__main__":
    for run_name in RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            time_run(sys.argv[1], run_name, Path(scratch))
