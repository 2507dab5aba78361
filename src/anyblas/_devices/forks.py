"""Guards against a driver's use in the child of a fork, where it would hang or fail obscurely."""

import os

from anyblas._core.errors import DeviceError

_started_in: dict[str, int] = {}


def is_inherited(driver: str) -> bool:
    """Whether a process that this one was forked from had used the driver."""
    return _started_in.setdefault(driver, os.getpid()) != os.getpid()


def claim_driver(driver: str) -> None:
    """Note that this process uses the driver, and refuse if one that it was forked from did."""
    if is_inherited(driver):
        raise DeviceError(
            f"{driver} was in use before this process was forked, and cannot be used in the child. "
            'Start processes with multiprocessing\'s "spawn" or "forkserver" method.'
        )
