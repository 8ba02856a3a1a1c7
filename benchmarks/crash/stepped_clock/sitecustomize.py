"""Python loads this into each process of the drill's stack, whose clock the drill can then step.

The machine's own clock is left alone.
"""

import mmap
import os
import struct
import time

_true_time = time.time
with open(os.environ["CRASH_DRILL_CLOCK"], "rb") as _file:
    _step = mmap.mmap(_file.fileno(), 8, access=mmap.ACCESS_READ)


def _stepped_time() -> float:
    return _true_time() + float(struct.unpack_from("d", _step)[0])


time.time = _stepped_time
