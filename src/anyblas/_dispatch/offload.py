"""Runs a call on a device although some of its arrays are on the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from anyblas._arrays import READERS
from anyblas._arrays.download import host_values, resolved
from anyblas._arrays.transfer import upload
from anyblas._core.types import is_complex, real_of
from anyblas._devices.device import HOST, Accelerator
from anyblas._dispatch.call import Call


def with_uploads(
    call: Call, arguments: Sequence[Any], addresses: Sequence[Any], place: Accelerator
) -> list[Any]:
    """The arguments, with each host array replaced by a copy on the device."""
    moved = list(arguments)
    for name, array in call.arrays.items():
        if array.place is not HOST:
            continue
        operand = array.operand
        values = resolved(operand.at(addresses[operand.slot]), operand)
        if name in call.signature.scalars:
            # Converting here saves a launch, and the device may lack the array's own type.
            dtype = call.scalar_types[operand.slot]
            with np.errstate(under="ignore"):
                values = values.astype(dtype if is_complex(values.dtype) else real_of(dtype))
            if values.ndim == 0:
                moved[operand.slot] = values.item()
                continue
        moved[operand.slot] = upload(values, place)
    return moved


def run_elsewhere(
    call: Call,
    again: Callable[[Sequence[Any]], Any],
    arguments: Sequence[Any],
    addresses: Sequence[Any],
    place: Accelerator,
) -> None:
    """Copy a host call's arrays to the device, call `again` there, and copy back what it wrote."""
    moved = with_uploads(call, arguments, addresses, place)
    results = again(moved)
    if call.signature.results:
        moved[-call.signature.results :] = [results] if call.signature.results == 1 else results
    for array in (*call.written, *(array for array, _ in call.allocated)):
        operand = array.operand
        form, address, owner = READERS[type(moved[operand.slot])](moved[operand.slot])
        values = host_values(form[0], place, form[0].describe(form).operand, address, owner)
        operand.at(addresses[operand.slot])[...] = resolved(values, operand)
