"""Choosing the device and precision, and making a stretch of work repeatable."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from lowtone.config import ComputeSettings
from lowtone.errors import LowtoneError

# torch's generator and thread count belong to the process, which a Dask worker's threads share.
_PROCESS_STATE = threading.RLock()


def pick_device(compute: ComputeSettings) -> torch.device:
    name = compute.device.lower()
    if name == "auto":
        return torch.device(next(kind for kind in ("cuda", "mps", "cpu") if _count(kind)))
    if not re.fullmatch(r"cpu|mps|cuda(:\d{1,2})?", name):
        raise LowtoneError(f"There is no device {name!r}. Choose cpu, cuda, cuda:N, mps or auto.")
    device = torch.device(name)
    if (device.index or 0) >= _count(device.type):
        raise LowtoneError(f"PyTorch finds no {name} device here. Use --device cpu.")
    return device


def uses_bfloat16(compute: ComputeSettings) -> bool:
    """Emulated bfloat16 is slower than float32, so `auto` asks for it in hardware."""
    if compute.precision != "auto":
        return compute.precision == "bfloat16"
    on_cpu = pick_device(compute).type == "cpu"
    return on_cpu and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def autocast(compute: ComputeSettings) -> torch.autocast:
    return torch.autocast(pick_device(compute).type, torch.bfloat16, uses_bfloat16(compute))


@contextmanager
def repeatable(seed: int, threads: int, device: torch.device) -> Iterator[None]:
    """Seed torch and fix its thread count, leaving the caller's state as it was."""
    keep_freed_memory()
    cudnn = torch.backends.cudnn
    gpus = [device] if device.type == "cuda" else []
    with _PROCESS_STATE, torch.random.fork_rng(devices=gpus):
        before = torch.get_num_threads(), cudnn.deterministic
        torch.manual_seed(seed)
        torch.set_num_threads(threads)
        cudnn.deterministic = True
        try:
            yield
        finally:
            torch.set_num_threads(before[0])
            cudnn.deterministic = before[1]


def _count(kind: str) -> int:
    module = getattr(torch, kind)
    return module.device_count() if module.is_available() else 0


def keep_freed_memory() -> None:
    """glibc returns freed blocks to the system until it has seen a larger one freed (mallopt(3)).

    Without this the LSTM's workspace is faulted in anew at every step, a third of the step's time.
    """
    torch.empty(31 << 20, dtype=torch.uint8)
