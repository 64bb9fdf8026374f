"""Predictive coding one call at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from . import _core
from ._arrays import Array, ArrayLike, as_exactly, as_floats, as_inputs, as_numpy, as_targets, check_layout, read_only
from ._network import Network, Node
from ._settings import Table, parse_tables, refuse_other_keys

# A longer relaxation runs in pieces, between which Ctrl-C is heard. It is about a fifth of a second on one core.
_MULTIPLICATIONS_IN_A_PIECE = 4e9
_LEARNING_KEYS = ("optimizer", "rate", "momentum", "weight_decay", "clip_norm", "precision_rate")


class Relaxation:
    """One batch of states in a network, to clamp, relax, read and learn from. It shares the network's weights.

        relaxation = Relaxation(network, inference={"steps": 20, "rate": 0.1}, learning={"rate": 1e-3})
        relaxation.start({"input": x, "output": y})
        relaxation.relax()
        relaxation.update()

    The dictionaries are as for a `Trainer`. An array has a row for each sample, or one row for all. uint8 is divided
    by 255, and a vector of integers is made one-hot; nothing else is normalised. What is read is a read-only copy.
    """

    def __init__(
        self,
        network: Network,
        *,
        inference: Table | None = None,
        learning: Table | None = None,
        compute: Table | None = None,
        seed: int = 0,
    ) -> None:
        refuse_other_keys("Relaxation", "learning", learning, _LEARNING_KEYS)
        settings = parse_tables("Relaxation", inference=inference, learning=learning, compute=compute)
        self.network = network
        self._lock = network._lock
        with self._lock:
            self._native = _core.Relaxation(network._use(), settings, seed)
        self._shapes = network.shapes
        self._weight_shapes = {item.name: tuple(item.shape) for item in network._native.weights()}
        self._clamped: set[int] = set()
        self._work_for_a_row = _estimate_work(network)

    @property
    def rows(self) -> int:
        """The samples in the batch."""
        return self._native.rows

    def start(self, clamped: Mapping[Node, ArrayLike], *, rows: int | None = None) -> None:
        """Begins a batch: clamps these nodes, releases all others, and initialises those.

        The batch has as many rows as the longest array, or `rows`.
        """
        arrays = dict(map(self._stored, clamped.keys(), clamped.values()))
        with self._lock:
            self._native.start(arrays, rows)
            self._clamped = set(arrays)

    def clamp(self, node: Node, values: ArrayLike, *, mask: ArrayLike | None = None) -> None:
        """Holds the node at these values, or only its elements at which `mask` is true."""
        number, array = self._stored(node, values)
        with self._lock:
            if mask is None:
                self._native.clamp(number, array)
            else:
                self._native.clamp_where(number, array, self._stored(node, as_floats(mask, "mask"))[1])
            self._clamped.add(number)

    def release(self, node: Node) -> None:
        """Frees the node, from its present state."""
        with self._lock:
            self._native.release(self.network.node(node))
            self._clamped.discard(self.network.node(node))

    def initialize(self) -> None:
        """Sets all that is free by a forward pass, or to zero, as `inference["init"]` says."""
        with self._lock:
            self._native.initialize()

    def relax(self, steps: int | None = None) -> None:
        """Takes `steps` steps of inference, or `inference["steps"]`. A second call goes on from the first."""
        left = self._native.steps if steps is None else steps
        piece = max(1, int(_MULTIPLICATIONS_IN_A_PIECE / (self._work_for_a_row * max(self.rows, 8))))
        with self._lock:
            while left > piece:
                self._native.relax(piece)
                left -= piece
            self._native.relax(left)

    def state(self, node: Node) -> Array:
        """z"""
        return self._read(self._native.state, node)

    def set_state(self, node: Node, values: ArrayLike) -> None:
        """Writes z. The node stays free or clamped, as it was."""
        with self._lock:
            self._native.set_state(*self._stored(node, values))

    def prediction(self, node: Node) -> Array:
        """mu, from the present states."""
        return self._read(self._native.prediction, node)

    def error(self, node: Node) -> Array:
        """z - mu, with the softmax or the sigmoid of mu where the energy has one."""
        return self._read(self._native.error, node)

    def set_error(self, node: Node, values: ArrayLike) -> None:
        """Moves the node's state to where its error is this."""
        with self._lock:
            self._native.set_error(*self._stored(node, as_floats(values, "errors")))

    def state_gradient(self, node: Node) -> Array:
        """dE/dz"""
        return self._read(self._native.state_gradient, node)

    def energy(self, node: Node | None = None) -> Array:
        """The node's energy, or that of all nodes: one number for each sample."""
        with self._lock:
            energies = self._native.total_energy() if node is None else self._native.energy(self.network.node(node))
        return read_only(energies.reshape(-1))

    def weight_gradients(self) -> dict[str, Array]:
        """The batch's mean of dE/dw at the present states, by name. Change them as you like, for `update`."""
        with self._lock:
            return dict(zip(self._weight_shapes, self._native.weight_gradients(), strict=True))

    def update(self, gradients: Mapping[str, ArrayLike] | None = None, *, rate_factor: float = 1.0) -> None:
        """Steps the optimiser down `weight_gradients()`, or down the gradients given, which must name every weight."""
        with self._lock:
            if gradients is None:
                return self._native.update(rate_factor)
            if gradients.keys() != self._weight_shapes.keys():
                raise _core.InputError(f"gradients: expected {list(self._weight_shapes)}, found {list(gradients)}")
            arrays = [as_exactly(gradients[name], shape, name) for name, shape in self._weight_shapes.items()]
            self._native.update_with(arrays, rate_factor)

    def __repr__(self) -> str:
        return f"Relaxation of {self.rows} rows, with nodes {sorted(self._clamped)} clamped, in a {self.network!r}"

    def _read(self, measure: Callable[[int], Array], node: Node) -> Array:
        number = self.network.node(node)
        with self._lock:
            return read_only(measure(number).reshape(-1, *self._shapes[number]))

    def _stored(self, node: Node, values: ArrayLike) -> tuple[int, Array]:
        """The node's number, and the values in a type that the library reads."""
        number, name = self.network.node(node), f"node {node}"
        shape = self._shapes[number]
        array = as_numpy(values, name)
        if array.dtype.kind in "iu" and array.shape[1:] in ((), (1,)) and math.prod(shape) > 1:
            return number, as_targets(array, name)
        array = as_inputs(array, name)
        check_layout(array.shape[1:], shape, name)
        return number, array


def _estimate_work(network: Network) -> int:
    """The multiplications of one inference step for one sample, roughly."""
    sizes = network._native.node_sizes()
    targets = [layer["target"] for layer in network._native.layers()]
    work = sum(500 + 20 * size for size in sizes)
    for weight in network._native.weights():
        pixels = sizes[targets[int(weight.name.split(".")[1])]] // weight.shape[0] if len(weight.shape) == 4 else 1
        work += 2 * math.prod(weight.shape) * max(pixels, 1)
    return work
