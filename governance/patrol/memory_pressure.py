"""The kernel's own judgement of memory on macOS, where a healthy machine keeps most of it in cache or compressed."""

import subprocess

import psutil

_SYSCTL = ("/usr/sbin/sysctl", "-n", "kern.memorystatus_vm_pressure_level")
_BAND_OF_LEVEL = {"1": 0, "2": 1, "4": 2}  # normal, warning, critical
_SWITCHED_OFF = 100


def band(thresholds: tuple[float, float]) -> int | None:
    """None on any other system, or if the kernel does not say."""
    if not psutil.MACOS:
        return None
    try:
        level = subprocess.check_output(_SYSCTL, text=True, timeout=5)
    except (OSError, subprocess.SubprocessError):
        return None
    reached = _BAND_OF_LEVEL.get(level.strip())
    if reached is None:
        return None
    highest = sum(threshold < _SWITCHED_OFF for threshold in thresholds)
    return min(reached, highest)
