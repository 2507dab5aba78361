"""From an inferred call to a plan, and to the program that runs it."""

from dataclasses import replace
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from anyblas._arrays.library import Library
from anyblas._core.errors import GroupTooLargeError
from anyblas._core.operation import Operation
from anyblas._core.workspace import Workspace
from anyblas._devices.device import Accelerator, Program
from anyblas._dispatch.call import Call
from anyblas._dispatch.hazards import Overlaps
from anyblas._dispatch.lowering import lower

if TYPE_CHECKING:
    from anyblas._core.plan import Plan
    from anyblas._core.target import Target

#: Planners can shrink a GPU's groups as far as this.
_SMALLEST_PLANNED_GROUP = 32


@cache
def _on_first_use(module: str) -> ModuleType:
    """This keeps SciPy, and the planners with their tuning, out of start-up."""
    return import_module(module)


def plan_call(
    call: Call, operation: Operation, target: "Target", overlaps: Overlaps = frozenset()
) -> "Plan":
    workspace = Workspace(call.signature.workspace_slot, target.largest_allocation)
    steps = lower(operation, dict(overlaps), call.scalar_types, workspace)
    plan: Plan = _on_first_use("anyblas._families.planning").plan(steps, target, workspace)
    return plan


def load_on_host(call: Call, operation: Operation, overlaps: Overlaps) -> Program:
    workspace = Workspace(call.signature.workspace_slot)
    steps = lower(operation, dict(overlaps), call.scalar_types, workspace)
    program: Program = _on_first_use("anyblas._host").load(steps, workspace)
    return program


def load_on_device(
    call: Call, operation: Operation, overlaps: Overlaps, place: Accelerator, library: Library
) -> Program:
    """The library supplies the workspace."""
    target = place.target
    while True:
        plan = plan_call(call, operation, target, overlaps)
        try:
            program = place.load(plan)
        except GroupTooLargeError as error:  # A kernel's own limit is known once it is compiled.
            if not _SMALLEST_PLANNED_GROUP <= error.limit < target.max_group_size:
                raise
            target = replace(target, max_group_size=error.limit)
        else:
            return library.with_workspace(program, plan, place) if plan.workspace_bytes else program
