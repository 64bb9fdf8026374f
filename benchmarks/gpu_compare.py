"""The GPU half of compare.py: times pcn, then each peer of gpu_peers.py, with one process on the GPU at a time.

pcn's time per step is the median over the epochs after the first, from metrics.jsonl. An epoch has the workload's
"batches" steps. Start-up is the process's wall time less its epochs at that steady rate, so it includes loading,
saving and any compilation during the first epoch. It is measured for the first dtype, with an empty kernel cache
and again with the cache that this run filled. bfloat16 is compared with the peers' tf32.
"""

import argparse
import concurrent.futures
import contextlib
import itertools
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any

import gpu_peers
from workloads import Workload, limit_batch_count, write_experiment

PEERS = ("torch", "jax")  # In running order. JAX compiles for longest, so a timeout costs only its results.
PEER_DTYPES = {"float32": "float32", "tf32": "tf32", "bfloat16": "tf32"}
EPOCH_COUNT = 5
DEFAULT_BATCH_COUNT = 200
PCN_TIMEOUT_SECONDS = 60
PEER_TIMEOUT_SECONDS = 150
Result = dict[str, Any]


class PeerProcess:
    """A gpu_peers.py process. It starts at once, to overlap its imports with other work, and restarts after a crash."""

    def __init__(self, peer: str) -> None:
        self.command = [sys.executable, gpu_peers.__file__, peer]
        self.process = self.start_process()

    def start_process(self) -> subprocess.Popen[str]:
        return subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def measure_variants(self, request: dict[str, Any], timeout: float) -> Iterator[Result]:
        if self.process.poll() is not None:
            self.process = self.start_process()
        assert self.process.stdin and self.process.stdout
        deadline = time.monotonic() + timeout
        timer = threading.Timer(timeout, self.process.kill)
        timer.start()
        try:
            print(json.dumps(request), file=self.process.stdin, flush=True)
            for line in self.process.stdout:
                if line.strip() == gpu_peers.END_OF_RESPONSE:
                    return
                if line.startswith('{"variant"'):
                    yield json.loads(line)
                else:
                    print(line, end="", file=sys.stderr)
            status = self.process.wait()
        finally:
            timer.cancel()
        if time.monotonic() >= deadline:
            raise TimeoutError(f"the peer timed out after {timeout:.0f} s")
        raise RuntimeError(f"the peer exited with status {status}; its error is on stderr")


class Comparison:
    def __init__(self, args: argparse.Namespace, workloads: dict[str, Workload]) -> None:
        self.args = args
        self.workloads = workloads
        self.dtypes = list(dict.fromkeys(args.dtype.split(",")))
        self.peers = [peer for peer in PEERS if peer in args.peers.split(",")]
        self.deadline = time.monotonic() + args.timeout
        self.fastest: dict[tuple[str, str, str], Result] = {}  # By program, workload name and dtype.
        self.failures: list[tuple[str, str, str]] = []

    def get_timeout(self, limit: float) -> float:
        remaining = self.deadline - time.monotonic()
        if remaining <= 0:
            raise TimeoutError(f"skipped after --timeout {self.args.timeout:g}")
        return min(limit, remaining)

    def record_results(self, program: str, name: str, dtype: str, results: Iterator[Result]) -> None:
        """Prints each of `results` as it arrives and keeps the fastest. An error fails this measurement only."""
        key = (program, name, dtype)
        label = {"program": program, "workload": name, "dtype": dtype}
        try:
            for result in results:
                rounded = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in result.items()}
                print(json.dumps(label | rounded), flush=True)
                self.fastest[key] = min(self.fastest.get(key, result), result, key=lambda each: each["ms"])
        except (OSError, RuntimeError, ValueError, subprocess.TimeoutExpired) as error:
            self.failures.append(key)
            print(f"FAILED {program} {name} {dtype}: {error}", flush=True)

    def run_pcn(self, file: pathlib.Path, dtype: str, epoch_count: int) -> tuple[float, list[dict[str, Any]]]:
        """Returns the wall time in seconds and the lines of metrics.jsonl."""
        environment = dict(os.environ)
        if not self.args.no_startup:
            # NVRTC and cuDNN also cache compiled code, in the driver's CUDA_CACHE_PATH.
            environment["PCN_KERNEL_CACHE"] = str(file.with_name("kernel-cache"))
            environment["CUDA_CACHE_PATH"] = str(file.with_name("driver-cache"))
        with tempfile.TemporaryDirectory(dir=file.parent) as output_directory:
            command = [self.args.pcn, "train", str(file), "--device", self.args.device, "--out", output_directory]
            command += ["--set", f"compute.dtype={dtype}", "--set", f"train.epochs={epoch_count}"]
            command += self.args.pcn_options
            timeout = self.get_timeout(PCN_TIMEOUT_SECONDS)
            start = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=timeout)
            wall_seconds = time.perf_counter() - start
            if done.returncode != 0:
                raise RuntimeError(f"pcn exited with status {done.returncode}:\n{done.stderr[-8000:].rstrip()}")
            lines = pathlib.Path(output_directory, "metrics.jsonl").read_text().splitlines()
        return wall_seconds, [json.loads(line) for line in lines]

    def measure_pcn(self, file: pathlib.Path, dtype: str) -> Iterator[Result]:
        wall_seconds, epochs = self.run_pcn(file, dtype, EPOCH_COUNT)
        epoch_seconds = statistics.median(epoch["seconds"] for epoch in epochs[1:])
        result = {"ms": 1e3 * epoch_seconds / epochs[0]["steps"], "epoch_seconds": epoch_seconds}
        if dtype == self.dtypes[0] and not self.args.no_startup:
            result["cold_start_seconds"] = wall_seconds - len(epochs) * epoch_seconds
            wall_seconds, epochs = self.run_pcn(file, dtype, 1)
            result["warm_start_seconds"] = wall_seconds - len(epochs) * epoch_seconds
        yield result

    def time_pcn(self, directory: pathlib.Path) -> None:
        def write_files(name: str) -> pathlib.Path:
            workload = self.workloads[name]
            (directory / name).mkdir()
            batch_count = limit_batch_count(workload, workload.get("batches", DEFAULT_BATCH_COUNT))
            return write_experiment(directory / name, workload, batch_count)

        with concurrent.futures.ThreadPoolExecutor() as pool:
            files = dict(zip(self.workloads, pool.map(write_files, self.workloads), strict=True))
        for dtype, name in itertools.product(self.dtypes, self.workloads):
            self.record_results("pcn", name, dtype, self.measure_pcn(files[name], dtype))

    def time_peer(self, peer: str, process: PeerProcess) -> None:
        def measure_peer(name: str, dtype: str) -> Iterator[Result]:
            request = {"workload": self.workloads[name], "dtype": dtype, "device": self.args.device}
            yield from process.measure_variants(request, self.get_timeout(PEER_TIMEOUT_SECONDS))

        for dtype, name in itertools.product(dict.fromkeys(PEER_DTYPES[each] for each in self.dtypes), self.workloads):
            self.record_results(peer, name, dtype, measure_peer(name, dtype))

    def print_table(self) -> bool:
        """Returns whether every measurement succeeded and every ratio reached its workload's `required`."""

        def format_number(number: float | None, precision: str) -> str:
            return "-" if number is None else format(number, precision)

        columns = [f"{program} ms" for program in ("pcn", *self.peers)]
        rows = [["workload", "dtype", *columns, "ratio", "required", "cold s", "warm s", "status"]]
        for name, dtype in itertools.product(self.workloads, self.dtypes):
            keys = [("pcn", name, dtype), *((peer, name, PEER_DTYPES[dtype]) for peer in self.peers)]
            times = [self.fastest.get(key, {}).get("ms") for key in keys]
            peer_times = [ms for ms in times[1:] if ms is not None]
            ratio = min(peer_times) / times[0] if times[0] and peer_times else None
            required = self.workloads[name]["required"]
            startups = [self.fastest.get(keys[0], {}).get(f"{cache}_start_seconds") for cache in ("cold", "warm")]
            status = "SLOW" if ratio is not None and ratio < required else "ok"
            if any(key in self.failures for key in keys):
                status = "INCOMPLETE"
            cells = [format_number(ms, ".4g") for ms in times]
            cells += [format_number(number, ".2f") for number in (ratio, required, *startups)]
            rows.append([name, dtype, *cells, status])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print()
        for row in rows:
            print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), flush=True)
        return all(row[-1] == "ok" for row in rows[1:])


def run_comparison(args: argparse.Namespace, workloads: dict[str, Workload]) -> int:
    """Runs the comparison that compare.py's `args` describe, and returns the exit status."""
    comparison = Comparison(args, workloads)
    with contextlib.ExitStack() as stack:
        processes = {peer: stack.enter_context(contextlib.closing(PeerProcess(peer))) for peer in comparison.peers}
        with tempfile.TemporaryDirectory() as directory:
            comparison.time_pcn(pathlib.Path(directory))
        for peer, process in processes.items():
            comparison.time_peer(peer, process)
            process.close()  # Releases the GPU before the next peer uses it.
    return 0 if comparison.print_table() else 1
