"""From operations to a plan. Planners are pure functions, and touch no device."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeAlias, TypeVar, get_type_hints

from anyblas._core.errors import TemporaryTooLargeError
from anyblas._core.kernels import kernel_of
from anyblas._core.operation import Operation
from anyblas._core.plan import Launch, Plan
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace

#: What a planner gives: launches, and further operations, each of which is planned in its turn.
Step: TypeAlias = Launch | Operation
Steps: TypeAlias = Iterator[Step]

Planner = TypeVar("Planner", bound=Callable[[Any, Target, Workspace], Iterable[Step]])

_PLANNERS: dict[type[Operation], Callable[[Any, Target, Workspace], Iterable[Step]]] = {}


def planner(function: Planner) -> Planner:
    """Makes a function the planner of the operation that its first parameter is annotated with."""
    _PLANNERS[next(iter(get_type_hints(function).values()))] = function
    return function


def _planner_of(kind: type[Operation]) -> Callable[[Any, Target, Workspace], Iterable[Step]]:
    """It is in the family that defines the operation, which is imported on its first use."""
    if kind not in _PLANNERS:
        family = import_module(kind.__module__.rpartition(".")[0])
        for module in pkgutil.iter_modules(family.__path__, f"{family.__name__}."):
            import_module(module.name)
    return _PLANNERS[kind]


def plan(operations: list[Operation], target: Target, workspace: Workspace) -> Plan:
    """The launches that carry out the operations in order."""
    launches: list[Launch] = []
    _add_launches(launches, operations, target, workspace)
    if any(each.has_tables for each in operations):
        launches = [*map(_with_tables, launches)]
    return Plan(tuple(launches), workspace.slot, workspace.size, workspace.segment_bytes)


def _add_launches(
    launches: list[Launch], steps: Iterable[Step], target: Target, workspace: Workspace
) -> None:
    for step in steps:
        if isinstance(step, Launch):
            launches.append(step)
        elif not step.is_empty:
            _add_operation(launches, step, target, workspace)


def _add_operation(
    launches: list[Launch], operation: Operation, target: Target, workspace: Workspace
) -> None:
    """Where a temporary would be too large for one allocation, the batch goes in halves."""
    done, taken, size = len(launches), workspace.taken, workspace.size
    try:
        steps = _planner_of(type(operation))(operation, target, workspace)
        _add_launches(launches, steps, target, workspace)
    except TemporaryTooLargeError:
        count = max(operation.batch, default=1)
        if count == 1:
            raise
        del launches[done:]
        workspace.taken, workspace.size = taken, size
        axis, halves = operation.batch.index(count), (range(count // 2), range(count // 2, count))
        _add_launches(launches, [operation.part(axis, half) for half in halves], target, workspace)
    workspace.taken = taken  # Its temporaries are of no use to later steps.


def _with_tables(launch: Launch) -> Launch:
    """A kernel is compiled to read tables only if it meets one, since that has a cost."""
    if not any(each.table for each in launch.memories):
        return launch
    kernel = launch.kernel
    constants = kernel.constants | {"HAS_TABLES": 1}
    return replace(launch, kernel=kernel_of(kernel.file, kernel.entry, **constants))
