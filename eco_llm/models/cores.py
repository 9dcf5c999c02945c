"""Using every CPU core for inference."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

_ONE_AT_A_TIME = threading.RLock()


def count_cores() -> int:
    """Those that this process may use, or OMP_NUM_THREADS, by which Ray and job schedulers share a machine."""
    if (allowed := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(allowed):
        return int(allowed)
    return os.process_cpu_count() or 1


@contextmanager
def all_cores() -> Iterator[None]:
    """One call uses every core, so other callers wait. numpy's own threads would only spin beside ours."""
    with _ONE_AT_A_TIME, _thread_pools().limit(limits=1, user_api="blas"):
        yield


def turn_on(device: object) -> Callable[[], AbstractContextManager[None]]:
    """Callers take turns on a CPU, and share any other device."""
    return all_cores if str(device) == "cpu" else nullcontext


def run_on_cores[T](work: Callable[[T], None], batches: Sequence[T], cores: int) -> None:
    with all_cores():
        pool = ThreadPoolExecutor(cores)
        try:
            list(pool.map(work, batches))
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
