"""The device on which host arrays are worked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from anyblas._devices import open_named
from anyblas._devices.device import HOST, Device, Place

CHOICE: ContextVar[str | None] = ContextVar("anyblas device", default=None)


@contextmanager
def use_device(name: str | Device) -> Iterator[None]:
    """Within the block, work on host arrays runs on that device: they are copied there and back.

    `name` is "host", "cuda[:i]" or "opencl[:i]". The choice belongs to the thread or task, and
    overrides the environment variable ANYBLAS_DEVICE. Arrays on a device are still worked there.
    """
    token = CHOICE.set(open_named(name, "use_device: name").name)
    try:
        yield
    finally:
        CHOICE.reset(token)


def chosen_name() -> str | None:
    return CHOICE.get() or os.environ.get("ANYBLAS_DEVICE")


def chosen_device() -> Place:
    name = chosen_name()
    return open_named(name, "ANYBLAS_DEVICE") if name else HOST
