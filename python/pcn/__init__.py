"""Predictive-coding networks, at three levels.

- `train` runs an experiment file or dictionary, as the `pcn` command does.
- `Network` and `Trainer` fit, evaluate and predict from arrays or batches.
- `Relaxation` clamps, relaxes, reads and learns, one call at a time.

A `Layer`, `Energy`, `Activation` or inference method of your own is recorded once, and then runs natively.
"""

# NumPy comes first, so that in a conda environment the C++ runtime is that environment's and not the system's older
# one, with which PyTorch could then not be imported.
import numpy as _numpy  # noqa: F401

from ._activations import Activation
from ._checks import GradientError, check_activation, check_energy, check_layer
from ._core import DivergenceError, InputError, Interrupted
from ._core import version as __version__
from ._energies import Bernoulli, CrossEntropy, Energy, Gaussian, Sparse
from ._inference import InferenceStep
from ._layers import Conv, Dense, Layer
from ._network import Network, Weights
from ._relaxation import Relaxation
from ._reports import Epoch, Metrics, Profile, Progress
from ._runs import Data, Run, load_data, rank, train
from ._stored import Constant, Parameter
from ._sweeps import Ranking, sweep
from ._trainer import Trainer
from ._values import Operand, Value, cos, equal, exp, log, maximum, minimum, sin, sqrt, where

__all__ = [
    "Activation",
    "Bernoulli",
    "Constant",
    "Conv",
    "CrossEntropy",
    "Data",
    "Dense",
    "DivergenceError",
    "Energy",
    "Epoch",
    "Gaussian",
    "GradientError",
    "InferenceStep",
    "InputError",
    "Interrupted",
    "Layer",
    "Metrics",
    "Network",
    "Operand",
    "Parameter",
    "Profile",
    "Progress",
    "Ranking",
    "Relaxation",
    "Run",
    "Sparse",
    "Trainer",
    "Value",
    "Weights",
    "__version__",
    "check_activation",
    "check_energy",
    "check_layer",
    "cos",
    "equal",
    "exp",
    "load_data",
    "log",
    "maximum",
    "minimum",
    "rank",
    "sin",
    "sqrt",
    "sweep",
    "train",
    "where",
]
