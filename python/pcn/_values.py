"""Arithmetic that computes nothing: it records operations, which the library then compiles and runs."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import NoReturn, TypeAlias

from . import _core

Operand: TypeAlias = "Value | float"


def to_term(operand: Operand) -> _core.Term:
    if isinstance(operand, Value):
        return operand._term()
    if isinstance(operand, numbers.Real):
        return _core.Term(float(operand))
    if isinstance(operand, Transposed):
        raise TypeError("a transposed value can only be a factor of @")
    raise TypeError(
        f"expected a pcn.Value or a number, found {type(operand).__name__}; an array goes in a pcn.Parameter or a "
        "pcn.Constant, made once"
    )


def record(operation: Callable[..., _core.Term], *operands: Operand) -> Value:
    return Value(operation(*map(to_term, operands)))


def to_formula(function: Callable[..., Operand]) -> Callable[[Sequence[_core.Term]], list[_core.Term]]:
    """The function as the library calls it."""
    return lambda terms: [to_term(function(*map(Value, terms)))]


class Value:
    """A matrix that a program will compute, usually with a row for each sample.

    It has `+ - * / ** @ < > <= >= == !=`, `abs`, `.T` as a factor of `@`, `sum` and `max`. A single row, column or
    number is repeated to fit. A value can be used only until the call that received or made it returns.
    """

    # NumPy then leaves mixed arithmetic to this class.
    __array_ufunc__ = None

    def __init__(self, term: _core.Term) -> None:
        self._recorded = term

    def _term(self) -> _core.Term:
        return self._recorded

    @property
    def shape(self) -> tuple[int | None, ...]:
        """Rows and columns. The rows are None if there is one for each sample."""
        return self._term().shape

    @property
    def T(self) -> Transposed:
        """For `x @ w.T`, and for `a.T @ b`, which sums over the samples."""
        return Transposed(self)

    def sum(self, axis: int | None = None) -> Value:
        """Over the rows (0), within each row (1) or over both. The axis is kept, with size 1."""
        if axis is None:
            return self.sum(1).sum(0)
        if axis not in (0, 1, -1):
            raise _core.InputError(f"sum: expected the axis 0, 1 or None, found {axis!r}")
        return record(_core.sum_each_column if axis == 0 else _core.sum_each_row, self)

    def max(self, axis: int) -> Value:
        """The largest of each row, as a column. The axis must be 1."""
        if axis not in (1, -1):
            raise _core.InputError(f"max: expected the axis 1, found {axis!r}")
        return record(_core.max_each_row, self)

    def __neg__(self) -> Value:
        return record(_core.negate, self)

    def __abs__(self) -> Value:
        return record(_core.absolute, self)

    def __add__(self, other: Operand) -> Value:
        return record(_core.add, self, other)

    def __radd__(self, other: Operand) -> Value:
        return record(_core.add, other, self)

    def __sub__(self, other: Operand) -> Value:
        return record(_core.subtract, self, other)

    def __rsub__(self, other: Operand) -> Value:
        return record(_core.subtract, other, self)

    def __mul__(self, other: Operand) -> Value:
        return record(_core.multiply, self, other)

    def __rmul__(self, other: Operand) -> Value:
        return record(_core.multiply, other, self)

    def __truediv__(self, other: Operand) -> Value:
        return record(_core.divide, self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return record(_core.divide, other, self)

    def __pow__(self, power: int) -> Value:
        if not isinstance(power, int) or power < 1:
            raise _core.InputError(f"**: expected a whole power of 1 or more, found {power!r}; use sqrt, exp and log")
        if power == 1:
            return self
        half = self ** (power // 2)
        return half * half * self if power % 2 else half * half

    def __matmul__(self, other: Value | Transposed) -> Value:
        if isinstance(other, Transposed):
            return record(_core.matmul_right_transposed, self, other.matrix)
        return record(_core.matmul, self, other)

    def __lt__(self, other: Operand) -> Value:
        return record(_core.less, self, other)

    def __gt__(self, other: Operand) -> Value:
        return record(_core.less, other, self)

    def __le__(self, other: Operand) -> Value:
        return 1 - (self > other)

    def __ge__(self, other: Operand) -> Value:
        return 1 - (self < other)

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return record(_core.equal, self, other) if isinstance(other, Value | numbers.Real) else NotImplemented

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return 1 - (self == other) if isinstance(other, Value | numbers.Real) else NotImplemented

    __hash__ = object.__hash__

    def __bool__(self) -> NoReturn:
        raise TypeError("a value has no numbers while it is recorded, so `if` cannot test it; use pcn.where")

    def __repr__(self) -> str:
        try:
            rows, columns = self.shape
        except _core.InputError:
            return "<Value of a call that has returned>"
        return f"<Value {'batch' if rows is None else rows}x{columns}>"


class Transposed:
    """What `Value.T` gives."""

    def __init__(self, matrix: Value) -> None:
        self.matrix = matrix

    def __matmul__(self, other: Value) -> Value:
        return record(_core.matmul_left_transposed, self.matrix, other)


def exp(x: Operand) -> Value:
    """Elementwise."""
    return record(_core.exp, x)


def log(x: Operand) -> Value:
    """The natural logarithm, elementwise."""
    return record(_core.log, x)


def sqrt(x: Operand) -> Value:
    """Elementwise."""
    return record(_core.sqrt, x)


def sin(x: Operand) -> Value:
    """Elementwise, for x within +-39,000."""
    return record(_core.sin, x)


def cos(x: Operand) -> Value:
    """Elementwise, for x within +-39,000."""
    return record(_core.cos, x)


def minimum(a: Operand, b: Operand) -> Value:
    """Elementwise."""
    return record(_core.minimum, a, b)


def maximum(a: Operand, b: Operand) -> Value:
    """Elementwise."""
    return record(_core.maximum, a, b)


def equal(a: Operand, b: Operand) -> Value:
    """1 where the two are equal, and 0 elsewhere."""
    return record(_core.equal, a, b)


def where(condition: Operand, a: Operand, b: Operand) -> Value:
    """`a` where the condition is not 0, and `b` elsewhere."""
    return record(_core.select, condition, a, b)
