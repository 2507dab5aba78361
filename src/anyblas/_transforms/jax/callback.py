"""Runs a routine on XLA's own buffers and stream.

The call is planned and compiled while XLA's program is lowered, and its workspace is one more
result. So the callback only launches kernels, and XLA can record those in a command buffer.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from anyblas._arrays.dlpack_capsule import open_capsule
from anyblas._arrays.library import Description
from anyblas._core.errors import DeviceError
from anyblas._core.operand import PACK_BYTES
from anyblas._core.operation import Operation
from anyblas._core.types import INT32, INT64
from anyblas._devices import open_indexed, open_named
from anyblas._devices.device import HOST, Accelerator, Program
from anyblas._dispatch.call import Call
from anyblas._dispatch.planning import load_on_host, plan_call
from anyblas._dispatch.selection import use_device
from anyblas._transforms.invocation import Invocation


def inferred(invocation: Invocation, arrays: Sequence[Any]) -> tuple[Call, Operation]:
    forms = (Description.without_memory(each.shape, np.dtype(each.dtype)) for each in arrays)
    return invocation.infer(forms, only_order="C")


def called_back(*arrays: Any, invocation: Invocation, device: str | None, platform: str) -> Any:
    call, operation = inferred(invocation, arrays)
    # JAX may have no 64-bit types, so an index arrives as two halves.
    forms = [
        jax.ShapeDtypeStruct(*(((*x.shape, 2), INT32) if x.dtype == INT64 else (x.shape, x.dtype)))
        for x in call.results
    ]
    runner: _Runner
    if platform == "cuda":
        runner = _OnGpu(invocation, call, operation)
    elif device and open_named(device, "device") is not HOST:
        runner = _Elsewhere(invocation, call, device)
    else:
        runner = _OnHost(invocation, call, operation)
    if runner.workspace_bytes:
        forms.append(jax.ShapeDtypeStruct((runner.workspace_bytes,), np.uint8))
    found = buffer_callback(runner, forms, command_buffer_compatible=True)(*arrays)
    return [
        _index(x) if each.dtype == INT64 else x
        for x, each in zip(found, call.results, strict=False)
    ]


def _index(halves: Any) -> Any:
    is_wide = jax.dtypes.canonicalize_dtype(INT64) == INT64
    return jax.lax.bitcast_convert_type(halves, INT64) if is_wide else halves[..., 0]


class _Runner:
    """XLA calls it with its context, the buffers of the results, and those of the arrays."""

    workspace_bytes = 0

    def __init__(self, invocation: Invocation, call: Call) -> None:
        signature = call.signature
        self._invocation, self._call = invocation, call
        self._numbers = [*invocation.checked_values(call), 0]
        named = [signature.slots[name] for name in (*invocation.names, *signature.outs)]
        self._slots = [*named, signature.workspace_slot]

    def __call__(self, context: Any, results: Sequence[Any], *arrays: Any) -> None:
        values, index = [*self._numbers], 0
        for slot, buffer in zip(self._slots, (*arrays, *results), strict=False):
            capsule = buffer.__dlpack__()
            tensor, _ = open_capsule(capsule)
            values[slot], index = (tensor.data or 0) + tensor.byte_offset, tensor.device_id
        self.run(values, index, context)

    def run(self, values: list[Any], index: int, context: Any) -> None:
        """`values` has each slot's address or number, and `index` is that of their device."""
        raise NotImplementedError


class _OnHost(_Runner):
    def __init__(self, invocation: Invocation, call: Call, operation: Operation) -> None:
        super().__init__(invocation, call)
        self._program = load_on_host(call, operation, frozenset())

    def run(self, values: list[Any], index: int, context: Any) -> None:
        self._program(values[:-1], (), None)


class _Elsewhere(_Runner):
    """For arrays on the host, when a device was chosen for them."""

    def __init__(self, invocation: Invocation, call: Call, device: str) -> None:
        super().__init__(invocation, call)
        self._device = device

    def run(self, values: list[Any], index: int, context: Any) -> None:
        operands = [self._call.arrays[name].operand for name in self._invocation.names]
        with use_device(self._device):
            results = self._invocation.run([each.at(values[each.slot]) for each in operands])
        for operand, result in zip(self._call.results, results, strict=True):
            operand.at(values[operand.slot])[...] = result


class _OnGpu(_Runner):
    def __init__(self, invocation: Invocation, call: Call, operation: Operation) -> None:
        super().__init__(invocation, call)
        first = jax.local_devices(backend="gpu")[0].local_hardware_id
        self._target = _gpu(first).target
        self._plan = plan_call(call, operation, self._target)
        self.workspace_bytes = self._plan.workspace_bytes
        self._program_on = cache(self._load)
        self._program_on(first)

    def _load(self, index: int) -> Program:
        place = _gpu(index)
        if place.target.model != self._target.model:
            raise DeviceError(
                f"under JAX all GPUs must be of one model, and {place.name} is not. "
                "Choose among them with CUDA_VISIBLE_DEVICES."
            )
        return place.load(self._plan)

    def run(self, values: list[Any], index: int, context: Any) -> None:
        if any(values[slot] % PACK_BYTES for slot in self._slots):
            raise DeviceError(
                f"{self._invocation.name}: XLA has given it a buffer that is unaligned"
            )
        self._program_on(index)(values, (), context.stream)


def _gpu(index: int) -> Accelerator:
    return cast(Accelerator, open_indexed("cuda", index))
