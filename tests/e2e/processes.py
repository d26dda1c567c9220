"""Looking at other processes through /proc."""

import os
from pathlib import Path


def status_of(process):
    try:
        return Path(f"/proc/{process}/status").read_text()
    except OSError:
        return ""


def children_of(parent):
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and f"PPid:\t{parent}\n" in status_of(name)]


def is_running(process):
    status = status_of(process)
    return bool(status) and "State:\tZ" not in status
