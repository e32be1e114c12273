"""The memory and cores that this process may use: the machine's, or less in a container or a scheduler's job."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

# Neither the standard library nor psutil reads a cgroup's limits, and joblib reads only the top group's cores.
MEMBERSHIP = Path("/proc/self/cgroup")
HIERARCHY = Path("/sys/fs/cgroup")


@cache
def memory() -> int:
    """In bytes."""
    limits = [*_settings("", "memory.max"), *_settings("memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for (limit,) in limits)])


def cores() -> int:
    return min([os.process_cpu_count() or 1, *_core_quotas()])


@cache
def _core_quotas() -> list[int]:
    shares = [*_settings("", "cpu.max"), *_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return [math.ceil(quota / period) for quota, period in shares]


def _settings(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each group that sets a limit. Version 2 has no controller's name."""
    for group in _groups(controller):
        # A group without a limit lacks the file, or has "max" or -1 in it.
        with suppress(OSError, ValueError):
            numbers = [int(word) for file in files for word in (group / file).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, whose limits bind it too."""
    with suppress(OSError):
        for line in os.fsdecode(MEMBERSHIP.read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (HIERARCHY / controller / group for group in (own, *own.parents))
