"""Keeping torch's memory from one layer to the next."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def reuse_freed_memory(most: int = 2**28) -> None:
    """glibc hands each layer's activations back to the system, and the next layer faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting, size in ((_M_MMAP_THRESHOLD, 2**25), (_M_TRIM_THRESHOLD, most), (_M_TOP_PAD, 2**26)):
            ctypes.CDLL(None).mallopt(setting, size)
