"""Copies to and from devices, for those who have no GPU array library."""

from dataclasses import replace
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays import READERS, describe_named, device_array, read_named
from anyblas._arrays.download import download, host_values, resolved
from anyblas._arrays.library import Description, Reading
from anyblas._arrays.numpy import MOST_AXES
from anyblas._arrays.transfer import upload
from anyblas._core.overlap import overlaps_itself
from anyblas._core.tracing import untraced
from anyblas._core.types import COMPLEX64, FLOAT16, FLOAT32, FLOATING_TYPES, INT8, SCALAR_TYPES
from anyblas._devices import open_named
from anyblas._devices.device import HOST, Accelerator, Device
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.level1.operations import Copy
from anyblas._routines import Array

HostArray = TypeVar("HostArray")

#: A copy keeps every bit, so it can move integers as the type of their size that kernels know.
_MOVED_AS = {each.itemsize: each for each in (INT8, FLOAT16, FLOAT32, COMPLEX64)}


@untraced
def to_device(x: Array, name: str | Device) -> Array:
    """A copy of x on the device: a DeviceArray on CUDA, a PyOpenCL array on OpenCL.

    `name` is "cuda[:i]", "opencl[:i]" or "host". Fortran order is kept.
    """
    place = open_named(name, "to_device: name")
    found, (form, address, owner) = _read(x, "to_device: x")
    values = host_values(form[0], found.place, found.operand, address, owner)
    if isinstance(place, Accelerator):
        return upload(values, place)
    return values.copy(order="K") if found.place is HOST else values


@overload
def to_host(x: Array, *, out: None = None) -> NDArray[Any]: ...
@overload
def to_host(x: Array, *, out: HostArray) -> HostArray: ...
@untraced
def to_host(x: Array, *, out: Array | None = None) -> Array:
    """A copy of x as a NumPy array, once the work that is queued on x is done.

    `out` is a host array of the same shape and type, which is then filled and returned.
    """
    found, (form, address, owner) = _read(x, "to_host: x")
    if out is None:
        values = host_values(form[0], found.place, found.operand, address, owner)
        return values.copy(order="K") if found.place is HOST else values

    target, (out_form, out_address, out_owner) = _read(out, "to_host: out")
    _check_out(target, found, is_array=not np.isscalar(out))
    stored = target.operand.at(out_address)
    if isinstance(found.place, Accelerator):
        download(stored, form[0], found.place, found.operand, address, owner)
    else:
        stored[...] = resolved(found.operand.at(address), found.operand)
    if not target.operand.is_as_stored:
        stored[...] = resolved(stored, target.operand)
    out_form[0].note_write(out_owner)
    return out


def _read(x: Array, label: str) -> tuple[Description, Reading]:
    is_number = isinstance(x, np.generic | int | float | complex)
    reading = read_named(np.asarray(x) if is_number else x, label)
    if not isinstance(reading[0], tuple):
        raise TypeError(f"{label} is {x!r}, but must be an array")
    found = describe_named(reading[0], label)
    if found.operand.dtype not in SCALAR_TYPES:
        raise TypeError(f"{label} has type {found.operand.dtype}, but must hold numbers")
    if found.operand.rank > MOST_AXES:
        raise ValueError(
            f"{label} has {found.operand.rank} axes, but may have at most {MOST_AXES}. "
            "Merge some with reshape"
        )
    return found, reading


def _check_out(out: Description, x: Description, *, is_array: bool) -> None:
    given, needed = out.operand, x.operand
    if not is_array:
        raise TypeError("to_host: out is a number, but must be an array")
    if given.dtype != needed.dtype:
        raise TypeError(f"to_host: out has type {given.dtype}, but must have {needed.dtype}")
    if given.shape != needed.shape:
        raise ValueError(f"to_host: out has shape {given.shape}, but must have {needed.shape}")
    if out.place is not HOST:
        raise ValueError(f"to_host: out is on {out.place.name}, but must be on the host")
    if out.unwritable:
        raise ValueError(f"to_host: out {out.unwritable}, but must be writable")
    if overlaps_itself(given):
        raise ValueError("to_host: out overlaps itself, but needs memory for each element")


@routine("assignment", {"view": 0, "value": 0}, results=0, is_recordable=False)
def _assignment(call: Call) -> Copy:
    view, value = call.overwritten("view", call.batch), call.operand("value")
    dtype = view.dtype if view.dtype in FLOATING_TYPES else _MOVED_AS[view.dtype.itemsize]
    return Copy(replace(view, dtype=dtype), replace(value, dtype=dtype))


@untraced
def assign(view: Array, value: Any) -> None:
    """view[...] = value. Values from the host are converted as NumPy's assignment does."""
    target = _read(view, "assignment: view")[0]
    if _read(value, "assignment: value")[0].place is HOST:
        given = value if np.isscalar(value) or isinstance(value, list | tuple) else to_host(value)
        converted = np.empty(np.shape(given), target.operand.dtype)
        converted[...] = given
        value = to_device(converted, target.place.name)
    _assignment.run((view, value), readers=READERS)


device_array.LIBRARY.assign = assign
