"""Gives freed memory back to the system."""

import ctypes
import gc
from contextlib import suppress


def give_back() -> None:
    gc.collect()
    # glibc would keep it. Other C libraries have no such call.
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
