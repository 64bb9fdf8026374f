import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).parents[2]


def figures_of(example, folder):
    """The numbers of the lines "label: number" that it prints."""
    output = run_python(
        ROOT / "python" / "examples" / f"{example}.py", cwd=folder, env={**os.environ, "MPLBACKEND": "agg"}
    )
    return [float(number) for number in re.findall(r"(?m)^[\w ]+: ([\d.]+)$", output)]


def test_first_classifier(tmp_path):
    (accuracy,) = figures_of("first_classifier", tmp_path)
    assert accuracy > 0.84
    assert (tmp_path / "first_classifier.png").read_bytes().startswith(b"\x89PNG")


def test_custom_layer(tmp_path):
    assert figures_of("custom_layer", tmp_path)[-1] > 0.82


def test_custom_energy(tmp_path):
    gaussian, cauchy = figures_of("custom_energy", tmp_path)
    assert cauchy < gaussian / 4


def test_custom_inference(tmp_path):
    euler, heun = figures_of("custom_inference", tmp_path)
    assert heun < euler


def test_temporal_pc(tmp_path):
    repeating, predicted = figures_of("temporal_pc", tmp_path)
    assert predicted < repeating / 4


def test_hybrid_pc(tmp_path):
    forward, guessed = figures_of("hybrid_pc", tmp_path)
    assert guessed < 0.7 * forward


@pytest.mark.parametrize(("page", "count"), [("docs/python.md", 4), ("docs/extending.md", 4), ("README.md", 1)])
def test_the_manuals_code_runs(page, count, tmp_path):
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```$", (ROOT / page).read_text())
    assert len(blocks) >= count
    run_python("-c", "\n".join(blocks), cwd=tmp_path)


def test_the_first_experiment_goes_as_told(tmp_path):
    page = (ROOT / "docs/first-experiment.md").read_text()
    blocks = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page))
    run_python("-c", blocks["python"], cwd=tmp_path)
    (tmp_path / "spirals.toml").write_text(blocks["toml"])
    for command in re.findall(r"(?m)^    pcn (.*)$", page):
        subprocess.run([os.environ["PCN_COMMAND"], *command.split()], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "runs/pc/summary.json").read_text())["test_accuracy"] > 0.99
    assert json.loads((tmp_path / "runs/backprop/summary.json").read_text())["epochs"] == 40
