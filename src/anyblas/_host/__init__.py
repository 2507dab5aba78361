"""Runs operations on the CPU: NumPy over the batch, and SciPy's BLAS for what is large."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from anyblas._core.batch import collapse_batch
from anyblas._core.operation import Operation
from anyblas._core.workspace import Workspace
from anyblas._devices.device import Program
from anyblas._families.level1.operations import Elementwise
from anyblas._host.executors import executor_of
from anyblas._host.slots import Slots
from anyblas._host.tables import without_tables


def load(steps: Sequence[Operation], workspace: Workspace) -> Program:
    steps = [
        collapse_batch(step, step.out.rank) if isinstance(step, Elementwise) else step
        for step in steps
    ]

    has_tables = any(step.has_tables for step in steps)

    def run(values: list[Any], owners: Sequence[Any], stream: None) -> None:
        temporaries = np.empty(workspace.size, np.uint8)
        slots = Slots([*values, temporaries.ctypes.data])
        with np.errstate(all="ignore"):  # The BLAS gives Inf and NaN silently.
            for step in steps:
                for each in without_tables(step, slots) if has_tables else (step,):
                    executor_of(type(step))(each, slots)

    return run
