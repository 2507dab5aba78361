"""Runs operations on the CPU: NumPy over the batch, and SciPy's BLAS for what is large."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from anyblas._core.batch import collapse_batch
from anyblas._core.operation import Operation
from anyblas._core.workspace import Workspace
from anyblas._devices.device import Program
from anyblas._families.level1.operations import Elementwise
from anyblas._host.executors import Run, loaded
from anyblas._host.slots import Slots
from anyblas._host.tables import without_tables


def load(steps: Sequence[Operation], workspace: Workspace) -> Program:
    runs, workspace_bytes = [*map(_load_step, steps)], workspace.size

    @np.errstate(all="ignore")  # The BLAS gives Inf and NaN silently.
    def program(values: list[Any], owners: Sequence[Any], stream: None) -> None:
        if workspace_bytes:
            temporaries = np.empty(workspace_bytes, np.uint8)
            values = [*values, temporaries.ctypes.data]
        slots = Slots(values)
        for run in runs:
            run(slots)

    return program


def _load_step(step: Operation) -> Run:
    if isinstance(step, Elementwise):
        step = collapse_batch(step, step.out.rank)

    def follow_tables(slots: Slots) -> None:
        for each in without_tables(step, slots):
            loaded(each)(slots)

    return follow_tables if step.has_tables else loaded(step)
