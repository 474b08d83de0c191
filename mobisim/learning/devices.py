"""Choose where to train."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from mobisim.errors import InputError, suggest

DEVICES = ("auto", "cpu", "cuda")


def pick_device(name: str) -> torch.device:
    """Return the device called `name`. Asking for CUDA where there is none is an error."""
    if name not in DEVICES:
        raise InputError(f"Unknown device '{name}'. {suggest(name, DEVICES)}")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            f"CUDA was asked for, but torch {torch.__version__} finds no GPU. Use --device cpu."
        )
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def device_name(device: torch.device) -> str:
    """Name a device for a model card."""
    return f"{torch.cuda.get_device_name(device)} (CUDA)" if device.type == "cuda" else "CPU"


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch on one thread: faster at these sizes, and alike on any number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
