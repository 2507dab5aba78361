"""Keeps PyTorch's compiler out of anyblas, so that a call is a break in its graph.

Dynamo would otherwise turn the NumPy calls inside into PyTorch's, and drop the references that keep
memory alive.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

DYNAMO = "torch._dynamo"


def is_dynamo_watching() -> bool:
    """Whether this thread is within a function that torch.compile has wrapped."""
    if DYNAMO not in sys.modules:
        return False
    torch = sys.modules["torch"]
    if torch.compiler.is_dynamo_compiling():
        return True
    return torch._C._dynamo.eval_frame.get_eval_frame_callback() is not None


def hidden_from_dynamo(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    disable = sys.modules["torch"].compiler.disable
    disable(_skip_own_frames)()
    hidden: Callable[Parameters, Result] = disable(function)
    return hidden


@cache
def _skip_own_frames() -> None:
    """Otherwise it compiles the frames that lead here, for each kind of call, and warns of that."""
    sys.modules[DYNAMO].trace_rules.add("anyblas")


def untraced(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A decorator for a way into anyblas that touches memory."""

    @wraps(function)
    def entry(*positional: Parameters.args, **named: Parameters.kwargs) -> Result:
        chosen = hidden_from_dynamo(function) if is_dynamo_watching() else function
        return chosen(*positional, **named)

    return entry
