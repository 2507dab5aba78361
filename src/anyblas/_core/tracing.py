"""Keeps PyTorch's compiler out of work on memory, so that such a call is a break in its graph.

Dynamo would otherwise turn the NumPy calls inside into PyTorch's, and drop the references that keep
memory alive. A routine on tensors alone needs no break, since it is an operator.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

DYNAMO = "torch._dynamo"
#: The functions that calls of every kind pass through.
SHARED_FRAMES: list[Callable[..., object]] = []


def is_dynamo_tracing() -> bool:
    return bool(sys.modules["torch"].compiler.is_dynamo_compiling())


def is_dynamo_watching() -> bool:
    """Whether this thread is within a function that torch.compile has wrapped."""
    if DYNAMO not in sys.modules:
        return False
    if is_dynamo_tracing():
        return True
    return sys.modules["torch"]._C._dynamo.eval_frame.get_eval_frame_callback() is not None


def hidden_from_dynamo(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    disable = sys.modules["torch"].compiler.disable
    disable(_skip_own_frames)()
    hidden: Callable[Parameters, Result] = disable(function)
    return hidden


@cache
def _skip_own_frames() -> None:
    """Otherwise it compiles the frames that lead here, for each kind of call, and warns of that."""
    dynamo = sys.modules[DYNAMO]
    for package in ("cublas", "clblast", "_classic"):
        dynamo.trace_rules.add(f"anyblas.{package}")
    # These it must still be able to follow from a caller.
    for function in (*SHARED_FRAMES, is_dynamo_tracing, is_dynamo_watching, hidden_from_dynamo):
        dynamo.eval_frame.skip_code(function.__code__)


def untraced(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A decorator for a way into anyblas that touches memory."""

    @wraps(function)
    def entry(*positional: Parameters.args, **named: Parameters.kwargs) -> Result:
        chosen = hidden_from_dynamo(function) if is_dynamo_watching() else function
        return chosen(*positional, **named)

    SHARED_FRAMES.append(entry)
    return entry
