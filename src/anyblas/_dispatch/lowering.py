"""Surrounds an operation with the copies that let kernels assume plain operands.

Afterwards every element is aligned to its size, nothing is lazily negated, no output is lazily
conjugated, scalars have the accumulator's type, and no input lies where an output would spoil it.
An input that is worked in place is named by its output's slot.
"""

from dataclasses import replace
from typing import Any

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation
from anyblas._core.types import DType
from anyblas._core.workspace import Workspace
from anyblas._dispatch.canonical import canonical
from anyblas._families.level1.operations import Combine, Convert, Copy


def lower(
    operation: Operation,
    overlaps: dict[str, str | None],
    scalar_types: dict[int, DType],
    workspace: Workspace,
) -> list[Operation]:
    """The steps that carry out `operation`. `overlaps` is as in hazards.py."""
    if operation.is_empty:
        return []
    before: list[Operation] = []
    after: list[Operation] = []
    changed: dict[str, Any] = {}
    for name, operand in operation.operands.items():
        dtype = scalar_types.get(operand.slot, operand.dtype)
        is_plain = operand.is_as_stored and operand.is_aligned and dtype == operand.dtype
        if (is_plain and name not in overlaps) or operand.size == 0:
            continue
        if name in operation.OUTPUTS:
            changed[name] = _plain_output(operand, before, after, workspace)
        else:
            if output := overlaps.get(name):
                out = getattr(operation, output)
                operand = replace(operand, slot=out.slot, offset=out.offset)
            endangered = name in overlaps and not output
            changed[name] = _plain_input(operand, endangered, dtype, before, workspace)
    if changed:
        operation = operation.with_fields(changed)
    return [*before, *canonical(operation, workspace), *after]


def _plain_input(
    operand: Operand, endangered: bool, dtype: DType, steps: list[Operation], workspace: Workspace
) -> Operand:
    plain = operand.unbroadcast()
    converts = plain.dtype != dtype
    if not plain.is_aligned or ((endangered or plain.negated) and not converts):
        temporary = workspace.dense(plain.shape, plain.dtype, plain.order)
        steps.append(_copy_stored(temporary, plain))
        plain = replace(temporary, conjugated=plain.conjugated)
    if converts:
        temporary = workspace.dense(plain.shape, dtype, plain.order)
        steps.append(Convert(out=temporary, x=replace(plain, negated=False)))
        plain = temporary
    if operand.negated:
        steps.append(Combine(out=plain.stored(), x=plain.stored(), alpha=-1))
    return operand if plain.slot == operand.slot else plain.broadcast(operand.shape)


def _plain_output(
    operand: Operand, before: list[Operation], after: list[Operation], workspace: Workspace
) -> Operand:
    if operand.is_aligned and operand.is_as_stored:
        return operand
    # The old values go along, since an operation need not write every element.
    temporary = workspace.dense(operand.shape, operand.dtype, operand.order)
    flips: list[Operation] = []
    if not operand.is_as_stored:
        stored = replace(temporary, conjugated=operand.conjugated)
        flips.append(Combine(out=temporary, x=stored, alpha=-1 if operand.negated else 1))
    before += [_copy_stored(temporary, operand), *flips]
    after += [*flips, _copy_stored(operand, temporary)]
    return temporary


def _copy_stored(out: Operand, x: Operand) -> Copy:
    if out.is_aligned and x.is_aligned:
        return Copy(out=out.stored(), x=x.stored())
    return Copy(out=out.as_bytes(), x=x.as_bytes())
