"""Devices by name. A driver is loaded only when one of its devices is asked for."""

import re
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from anyblas._core.errors import DeviceAbsentError, DeviceError
from anyblas._core.memos import memo
from anyblas._devices.device import HOST, Device, Place
from anyblas._devices.forks import claim_driver

#: Each back end is a module here with `listing()` and `open_device(index)`. Best first.
_INSTALL_HINTS = {
    "cuda": 'the extra "cuda13" or "cuda12", whichever matches your other CUDA packages',
    "opencl": 'the extra "opencl"',
}


def backend(kind: str) -> ModuleType:
    claim_driver(kind)
    try:
        return import_module(f"anyblas._devices.{kind}")
    except ImportError as error:
        raise DeviceAbsentError(
            f"{kind} devices need a package that is missing ({error}). "
            f"Install anyblas with {_INSTALL_HINTS[kind]}."
        ) from error


@memo
def open_indexed(kind: str, index: int) -> Place:
    module = backend(kind)
    names = [device.name for device in module.listing()]
    if index >= len(names):
        raise DeviceError(f"there is no device {kind}:{index}. Choose from {', '.join(names)}.")
    place: Place = module.open_device(index)
    return place


def open_named(name: object, argument: str) -> Place:
    """The device of that name. `argument` says, for an error, where the name came from."""
    name = name.name if isinstance(name, Device) else name
    match = (
        re.fullmatch(r"host|([a-z]+)(?::(\d+))?", name.lower()) if isinstance(name, str) else None
    )
    if match is None or match[1] not in (None, *_INSTALL_HINTS):
        error = ValueError if isinstance(name, str) else TypeError
        raise error(f'{argument} is {name!r}, but must be "host", "cuda[:i]" or "opencl[:i]"')
    return open_indexed(match[1], int(match[2] or 0)) if match[1] else HOST


def absences() -> dict[str, str]:
    """Why each kind of device that is not listed is not."""
    reasons = {}
    for kind in _INSTALL_HINTS:
        try:
            backend(kind).listing()
        except DeviceError as error:
            reasons[kind] = str(error)
    return reasons


def devices() -> list[Device]:
    """The devices that can be used here: CUDA's, then OpenCL's, then the host.

    Each has a `name`, which `use_device` and `to_device` take, a `description`, and `has_float64`.
    """
    found: list[Device] = []
    for kind in _INSTALL_HINTS:
        with suppress(DeviceError):
            found += backend(kind).listing()
    return [*found, HOST]
