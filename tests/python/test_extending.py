import os

import numpy as np
import pcn
import pytest
from support import PythonDense, assert_same_weights, run_python


class PythonGaussian(pcn.Energy):
    def evaluate(self, z, mu):
        return (z - mu) ** 2 / 2

    def prediction_gradient(self, z, mu):
        return mu - z

    def state_gradient(self, z, mu):
        return z - mu


class Elementwise(pcn.Layer):
    def __init__(self, formula):
        super().__init__(6, 6)
        self.formula = formula

    def calculate_state(self, z):
        return self.formula(z)

    def update_state(self, z, signal):
        return signal


def evaluate(formula, x):
    return pcn.Trainer(pcn.Network(6, [Elementwise(formula)])).predict(x)


def momentum(step):
    for node, gradient in step.gradients().items():
        velocity = 0.5 * step.recall("own velocity", node) + gradient
        step.remember("own velocity", node, velocity)
        step.move(node, step.states[node] - step.rate(node) * velocity)


def test_each_part_rewritten_in_python_learns_as_the_built_in_one(problem, make_trainer):
    tanh = pcn.Activation(lambda x: 1 - 2 / (pcn.exp(2 * x) + 1), lambda x: 4 / (pcn.exp(x) + pcn.exp(-x)) ** 2)
    layers = [PythonDense(6, 8), PythonGaussian(), pcn.Dense(5, activation=tanh), PythonDense(5, 3, "linear")]
    own = make_trainer(pcn.Network(6, [*layers, PythonGaussian()]), inference={"method": momentum})
    built_in = make_trainer(inference={"momentum": 0.5})
    assert own.fit(*problem)[0].train.loss == pytest.approx(built_in.fit(*problem)[0].train.loss, rel=1e-4)
    assert_same_weights(own.network, built_in.network, 1e-4)


def test_python_is_called_for_the_recording_and_not_for_each_step(problem, make_trainer):
    counts = []
    for epochs in (1, 20):
        calls = []
        layer = Elementwise(lambda z, calls=calls: calls.append(1) or z)
        make_trainer(pcn.Network(6, [pcn.Dense(6), layer, pcn.Dense(3)])).fit(*problem, epochs=epochs)
        counts.append(len(calls))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize(
    "formula",
    [
        lambda m, z: (2 - z) * (z + 1) / 3 - 1 / (1 + z**2) + np.float32(2) * -z + z**5,
        lambda m, z: m.exp(z) + m.log(abs(z)) + m.sqrt(abs(z)) + m.sin(z) + m.cos(3 * z),
        lambda m, z: m.where(z > 0, m.minimum(z, 0.5), m.maximum(-0.5, z)) + (z <= 0.2) + 2 * (z >= 1) + 4 * (z < -1),
        lambda m, z: m.equal(m.maximum(z, 0), 0) * 1.0,
    ],
)
def test_arithmetic_agrees_with_numpy(problem, formula):
    x = problem[0]
    np.testing.assert_allclose(evaluate(lambda z: formula(pcn, z), x), formula(np, x), rtol=1e-5, atol=1e-5)


def test_rows_reduce_and_a_constant_can_change(problem):
    x, mask = problem[0], pcn.Constant(np.ones(6))
    trainer = pcn.Trainer(pcn.Network(6, [Elementwise(lambda z: mask * (z - z.max(1) + z.sum(1)))]))
    mask.assign(np.arange(6))
    expected = np.arange(6) * (x - x.max(1, keepdims=True) + x.sum(1, keepdims=True))
    np.testing.assert_allclose(trainer.predict(x), expected, atol=1e-5)


def test_the_checker_says_which_gradient_is_wrong():
    class NoSlope(PythonDense):
        def update_state(self, z, signal):
            return signal @ self.weight

    class HalfBias(PythonDense):
        def update_weights(self, z, signal):
            right = super().update_weights(z, signal)
            return {**right, "bias": right["bias"] / 2}

    class WrongSign(PythonGaussian):
        def state_gradient(self, z, mu):
            return mu - z

    assert pcn.check_layer(PythonDense(4, 3)).count("is right") == 3
    assert pcn.check_layer(pcn.Conv(2, 3, activation="gelu"), (2, 4, 4)).count("is right") == 3
    for check, message in [
        (lambda: pcn.check_layer(NoSlope(4, 3)), "update_state is WRONG"),
        (lambda: pcn.check_layer(HalfBias(4, 3)), "update_weights for bias is WRONG"),
        (lambda: pcn.check_energy(WrongSign()), "state_gradient is WRONG"),
        (lambda: pcn.check_activation(pcn.Activation(pcn.sin, pcn.sin)), "slope is WRONG"),
    ]:
        with pytest.raises(pcn.GradientError, match=message) as raised:
            check()
        assert str(raised.value).count("WRONG") == 1


def test_a_layer_in_a_second_network_keeps_its_weights():
    layer = PythonDense(4, 3)
    before = pcn.Network(4, [layer], seed=1).weights["layers.0.weight"]
    np.testing.assert_array_equal(pcn.Network(4, [layer], seed=2).weights["layers.0.weight"], before)


def test_misuse_is_an_exception_and_never_a_crash(problem, make_trainer):
    x, kept = problem[0], []
    evaluate(lambda z: kept.append(z) or z, x)
    make_trainer(inference={"method": kept.append}).fit(*problem)
    for action, kind, message in [
        (lambda: evaluate(lambda z: z + kept[0], x), pcn.InputError, "call that has returned"),
        (lambda: kept[-1].states, pcn.InputError, "call that has returned"),
        (lambda: pcn.Constant([1.0]) * 2, pcn.InputError, "works only inside"),
        (lambda: evaluate(lambda z: z if z > 0 else -z, x), TypeError, "pcn.where"),
        (lambda: evaluate(lambda z: z * np.ones(6), x), TypeError, "pcn.Constant"),
        (lambda: evaluate(lambda z: None, x), TypeError, "NoneType"),
        (lambda: evaluate(lambda z: z.sum(1), x), pcn.InputError, "batchx6"),
        (lambda: evaluate(lambda z: z @ z, x), pcn.InputError, "batchx6"),
        (lambda: evaluate(lambda z: {}["mine"], x), KeyError, "mine"),
        (lambda: make_trainer(inference={"method": lambda step: step.rate(9)}).fit(*problem), ValueError, "found 9"),
    ]:
        with pytest.raises(kind, match=message):
            action()


def test_a_parameter_that_would_not_be_learned_is_refused_and_one_that_was_assigned_is_not_drawn():
    class Wrapper(pcn.Layer):
        def __init__(self):
            super().__init__(3, 2)
            self.inner = PythonDense(3, 2)

        def calculate_state(self, z):
            return self.inner.calculate_state(z)

        def update_state(self, z, signal):
            return self.inner.update_state(z, signal)

    with pytest.raises(pcn.InputError, match="never be learned"):
        pcn.check_layer(Wrapper())
    layer = PythonDense(3, 2)
    layer.bias.assign([1, 2])
    assert pcn.Network(3, [layer]).weights["layers.0.bias"].tolist() == [1, 2]


def test_equality_is_elementwise():
    winner = pcn.Activation(lambda x: x * (x == x.max(1)) - (x != x.max(1)), lambda x: x == x.max(1))
    network = pcn.Network(3, [pcn.Dense(3, activation=winner, bias=False)])
    network.weights["layers.0.weight"] = np.eye(3)
    assert pcn.Trainer(network).predict([[1.0, 5.0, 2.0]]).tolist() == [[-1, 5, -1]]


@pytest.mark.skipif(not os.environ.get("PCN_FAKE_CUDA_LIBRARIES"), reason="the build has no CUDA")
def test_a_layer_of_ones_own_trains_alike_on_the_fake_gpu():
    program = """
import numpy as np, pcn
from support import PythonDense, assert_same_weights
x = np.random.default_rng(0).normal(size=(20, 4))
networks = [pcn.Network(4, [PythonDense(4, 5), PythonDense(5, 2)]) for _ in range(2)]
for network, device in zip(networks, ("cpu", "cuda")):
    trainer = pcn.Trainer(network, learning={"optimizer": "sgd", "rate": 0.1}, compute={"device": device})
    trainer.fit(x, x[:, :2], epochs=5)
assert_same_weights(*networks, 1e-5)
print(trainer.device)
"""
    variables = os.environ | {"LD_LIBRARY_PATH": os.environ["PCN_FAKE_CUDA_LIBRARIES"]}
    assert run_python("-c", program, env=variables, cwd=os.path.dirname(__file__)).startswith("cuda")
