"""From any array to the few types that the library reads. Nothing is copied that is already in one of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ._core import InputError, same_layout

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# A NumPy array, a PyTorch or JAX array or any other with DLPack, or nested lists.
ArrayLike: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


def as_shape(shape: int | Sequence[int]) -> Shape:
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if not sizes or not all(isinstance(size, int | np.integer) and size >= 1 for size in sizes):
        raise InputError(f"a shape: expected whole numbers of 1 or more, found {shape!r}")
    return tuple(int(size) for size in sizes)


def is_array(thing: object) -> bool:
    return hasattr(thing, "__array__") or hasattr(thing, "__dlpack__")


def as_numpy(data: ArrayLike, name: str) -> Array:
    if type(data) is not np.ndarray:
        data = _imported(data, name)
    if data.dtype.kind not in "fiub" and not np.can_cast(data.dtype, np.float32):  # JAX's bfloat16 has no kind.
        raise InputError(f"{name}: expected real numbers, found the type {data.dtype}")
    return data


def _imported(data: ArrayLike, name: str) -> Array:
    if hasattr(data, "detach"):  # PyTorch exports no tensor that needs a gradient, and NumPy has no bfloat16.
        data = data.detach().cpu()
        return np.from_dlpack(data.float() if data.is_floating_point() else data)
    if hasattr(data, "__dlpack__") and not hasattr(data, "__array__"):
        return np.from_dlpack(data)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise InputError(f"{name}: expected a value everywhere, found a masked array with gaps")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name}: expected an array: {error}") from error


def _dense(array: Array, dtype: type) -> Array:
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def as_floats(data: ArrayLike, name: str) -> Array:
    return _dense(as_numpy(data, name), np.float32)


def as_exactly(data: ArrayLike, shape: Shape, name: str) -> Array:
    """Finite floats of this shape."""
    array = as_floats(data, name)
    if array.shape != shape:
        raise InputError(f"{name}: expected the shape {shape}, found {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name}: expected finite numbers, found NaN or infinity")
    return array


def check_layout(found: Shape, sample: Shape, name: str) -> None:
    if found != sample and not same_layout(found, sample):
        raise InputError(f"{name}: expected a row of shape {sample} for each sample, found rows of shape {found}")


def as_inputs(data: ArrayLike, name: str = "inputs") -> Array:
    """uint8 stays so, for the library to divide by 255."""
    array = as_numpy(data, name)
    if array.ndim == 0:
        raise InputError(f"{name}: expected an array with a row for each sample, found the number {array}")
    return _dense(array, np.uint8 if array.dtype == np.uint8 else np.float32)


def as_targets(data: ArrayLike, name: str = "targets") -> Array:
    """Integers are class numbers, and floats are values to regress."""
    array = as_numpy(data, name)
    if array.dtype.kind not in "iub":
        return _dense(array, np.float32)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(
            f"{name}: integers are class numbers, so expected the shape (N,) or (N, 1), found {array.shape}; "
            "give one-hot rows and values to regress as floats"
        )
    classes = _dense(array, np.int32)
    if classes is not array and array.itemsize >= 4 and classes.astype(array.dtype).tobytes() != array.tobytes():
        raise InputError(f"{name}: expected class numbers, found values from {array.min()} to {array.max()}")
    return classes.reshape(-1)


def read_only(array: Array) -> Array:
    """Marks a copy, so that a write to it is an error and is not silently lost."""
    array.flags.writeable = False
    return array
