"""Using every CPU core for inference."""

import ctypes
import platform
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

T = TypeVar("T")

# One call already uses every core, and callers that ran theirs at once would slow each other.
_ONE_AT_A_TIME = threading.Lock()


_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def reuse_freed_memory(most: int = 2**28) -> None:
    """glibc hands each layer's activations back to the system, and the next layer faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting, size in ((_M_MMAP_THRESHOLD, 2**25), (_M_TRIM_THRESHOLD, most), (_M_TOP_PAD, 2**26)):
            ctypes.CDLL(None).mallopt(setting, size)


def run_on_cores(work: Callable[[T], None], batches: Sequence[T]) -> None:
    """Given enough batches, a core to each: split across cores, small steps leave all but one waiting."""

    def run(batch: T) -> None:
        with torch.inference_mode():
            work(batch)

    def use_one_core() -> None:
        torch.get_num_threads()  # a thread's first call resets its count to the default
        torch.set_num_threads(1)

    with _ONE_AT_A_TIME:
        cores = torch.get_num_threads()
        if cores == 1 or len(batches) < 3 * cores:
            for batch in batches:
                run(batch)
            return
        pool = ThreadPoolExecutor(cores, initializer=use_one_core)
        try:
            list(pool.map(run, batches))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)
