"""Looking at other processes through /proc."""

import os
import time
from pathlib import Path


def status_of(process):
    try:
        return Path(f"/proc/{process}/status").read_text()
    except OSError:
        return ""


def children_of(parent):
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and f"PPid:\t{parent}\n" in status_of(name)]


def line_of_descendants(process):
    """The longest chain of parents and children that starts with this process."""
    return [process, *max(map(line_of_descendants, children_of(process)), key=len, default=[])]


def comes_true(condition, seconds=30):
    deadline = time.time() + seconds
    while not condition() and time.time() < deadline:
        time.sleep(0.01)
    return condition()


def is_running(process):
    status = status_of(process)
    return bool(status) and "State:\tZ" not in status
