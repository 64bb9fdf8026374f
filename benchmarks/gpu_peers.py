"""The worker process of gpu_compare.py, which times the steps of peers.py on a GPU: gpu_peers.py {jax,torch}

It imports its framework, and does not use the GPU until it reads a request. A request is a JSON line on stdin with
"workload", "dtype" and "device". The response is a JSON line for each variant, then the line END_OF_RESPONSE.
An exception ends the process, because a CUDA context may be unusable after an error.

Neither peer synchronizes between steps. PyTorch replays one CUDA graph per step. JAX is one jitted call, and
with equal hidden widths it is also timed with the layers stacked into one batched GEMM.
"""

import functools
import importlib
import json
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from peers import JaxNetwork, Step, loop_forms, make_jax_step, make_torch_step
from workloads import Workload

END_OF_RESPONSE = "end of response"
BLOCK_SECONDS = 0.1
Variant = tuple[str, Step, Step]  # name, enqueue_step, synchronize


def make_torch_variants(workload: Workload, dtype: str, device: str) -> Iterator[Variant]:
    import torch

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = dtype == "tf32"
    run_step = make_torch_step(workload, device)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(2):
            run_step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        run_step()
    # The graph does not own the tensors: run_step does, for as long as this generator is suspended.
    yield "graph", graph.replay, torch.cuda.synchronize


class StackedJaxNetwork(JaxNetwork):
    """A dense network of equal hidden widths, whose states are one array and whose inner layers are one batch."""

    def arrange_parameters(self, layers: list[tuple[np.ndarray, np.ndarray]]) -> Any:
        return [layers[0], tuple(np.stack(arrays) for arrays in zip(*layers[1:-1], strict=True)), layers[-1]]

    def init_states(self, first: Any, layers: Any) -> Any:
        import jax

        later = jax.lax.scan(lambda z, layer: (self.predict("dense", z, layer),) * 2, first, layers[1], unroll=True)[1]
        return jax.numpy.concatenate([first[None], later])

    def compute_energy(self, zs: Any, layers: Any, first: Any, y: Any) -> Any:
        import jax

        hidden = jax.vmap(functools.partial(self.predict, "dense"))(zs[:-1], layers[1])
        errors = [zs[0] - first, zs[1:] - hidden, y - self.predict("last", zs[-1], layers[2])]
        return sum(0.5 * (error**2).sum() for error in errors)


def make_jax_variants(workload: Workload, dtype: str, device: str) -> Iterator[Variant]:
    import jax

    jax.config.update("jax_platforms", device)  # JAX then fails if it lacks the platform.
    jax.config.update("jax_default_matmul_precision", "tensorfloat32" if dtype == "tf32" else "highest")
    can_unroll = any(loop_forms(workload))
    can_stack = not workload.get("conv") and len(workload["hidden"]) > 2 and len(set(workload["hidden"])) == 1
    if can_unroll or not can_stack:
        yield "listed", *make_jax_step(JaxNetwork(workload), unroll=can_unroll)
    if can_stack:
        yield "stacked", *make_jax_step(StackedJaxNetwork(workload), unroll=True)


def measure_milliseconds(enqueue_step: Step, synchronize: Step) -> float:
    """Returns the median per step over five blocks of steps, each about BLOCK_SECONDS long with one synchronization."""

    def time_block(step_count: int) -> float:
        start = time.perf_counter()
        for _ in range(step_count):
            enqueue_step()
        synchronize()
        return (time.perf_counter() - start) / step_count

    time_block(3)
    step_count = max(3, round(BLOCK_SECONDS / time_block(5)))
    return 1e3 * statistics.median(time_block(step_count) for _ in range(5))


def serve_requests(peer: str) -> None:
    make_variants = {"jax": make_jax_variants, "torch": make_torch_variants}[peer]
    # optax imports JAX, and torch.optim imports torch._dynamo on first use.
    importlib.import_module({"jax": "optax", "torch": "torch._dynamo"}[peer])
    for line in sys.stdin:
        start = time.perf_counter()
        for variant, enqueue_step, synchronize in make_variants(**json.loads(line)):
            enqueue_step()
            synchronize()
            setup_seconds = time.perf_counter() - start
            milliseconds = measure_milliseconds(enqueue_step, synchronize)
            print(json.dumps({"variant": variant, "ms": milliseconds, "setup_seconds": setup_seconds}), flush=True)
            start = time.perf_counter()
        print(END_OF_RESPONSE, flush=True)


if __name__ == "__main__":
    serve_requests(sys.argv[1])
