"""A call of PyTorch's, as a stand-in meets it: whether to take it, and where its results go."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple, TypeVar

import torch

from anyblas._core.memos import memo
from anyblas._core.operand import Order, Shape, dense_strides
from anyblas.torch._rules import why_slower

Function = TypeVar("Function", bound=Callable[..., Any])


class DeclinedError(Exception):
    """Why a call is left to PyTorch."""


class StandIn(NamedTuple):
    #: What the rules and the report call it.
    name: str
    #: Takes an Offer and the operator's arguments, but for those that it writes.
    function: Callable[..., Any]
    overloads: tuple[Any, ...]
    needs_products: bool


STAND_INS: list[StandIn] = []


def stands_in_for(
    *overloads: Any, name: str = "", needs_products: bool = False
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        STAND_INS.append(StandIn(name or function.__name__, function, overloads, needs_products))
        return function

    return register


def require(condition: object, reason: str = "anyblas refuses its arguments") -> None:
    if not condition:
        raise DeclinedError(reason)


@memo
def strides_of(shape: Shape, order: Order) -> Shape:
    """With "F" each matrix is column-major, and the batch is still outermost."""
    if order == "C" or len(shape) < 2:
        return dense_strides(shape, 1)
    *batch, across, down = dense_strides((*shape[:-2], shape[-1], shape[-2]), 1)
    return (*batch, down, across)


class Offer:
    __slots__ = ("_first", "_operands", "_outs", "check_errors", "force", "stand_in")

    def __init__(self, stand_in: StandIn, outs: list[Any], force: bool) -> None:
        self.stand_in, self._outs, self.force = stand_in, outs, force
        #: Is run once the call is done, and may raise PyTorch's error.
        self.check_errors: Callable[[], object] | None = None

    def take(self, a: Any, *others: Any, sides: int = 1) -> None:
        """Decline, unless the rules take that batch of matrices with so many right-hand sides."""
        require(a.dim() >= 2)
        if not self.force:
            *batch, rows, columns = a.shape
            size = prod(batch), rows, columns, sides
            if reason := why_slower(self.stand_in.name, a.device, a.dtype, *size):
                raise DeclinedError(reason)
        self._first, self._operands = a, (a, *others)
        require(all(each.numel() for each in self._operands), "it is empty")
        require(all(each.device == a.device for each in (*others, *self._outs)))

    def result(self, shape: Sequence[int], dtype: Any = None, order: Order = "C") -> Any:
        """The next result."""
        return self.strided_result(shape, strides_of(tuple(shape), order), dtype)

    def strided_result(self, shape: Sequence[int], steps: Sequence[int], dtype: Any = None) -> Any:
        dtype = dtype or self._first.dtype
        if not self._outs:
            return torch.empty_strided(shape, steps, dtype=dtype, device=self._first.device)
        out = self._outs.pop(0)
        require(out.dtype == dtype, "its out has another type")
        # PyTorch may yet have to do the call, and then needs its operands.
        is_apart = not any(torch._C._is_alias_of(out, each) for each in self._operands)
        require(is_apart, "its out shares memory with an operand")
        if out.shape != tuple(shape):
            require(not out.numel(), "its out has another shape")
            reach = sum((size - 1) * step for size, step in zip(shape, steps, strict=True))
            out.resize_(reach + 1 if all(shape) else 0).as_strided_(shape, steps)
        return out

    def matrices(self, shape: Sequence[int]) -> Any:
        return self.result(shape, order="F")

    def integers(self, shape: Sequence[int]) -> Any:
        return self.result(shape, torch.int32)

    def reals(self, shape: Sequence[int]) -> Any:
        return self.result(shape, self._first.dtype.to_real())

    def raise_for(self, info: Any, name: str) -> None:
        """Have PyTorch raise its error for that function, if a matrix has failed."""
        self.check_errors = partial(
            torch.ops.aten._linalg_check_errors, info, name, is_matrix=not info.dim()
        )


def require_success(info: Any) -> None:
    """This waits, as PyTorch's own kernel does. What a failure raises or gives is left to it."""
    require(not info.any(), "a matrix failed")
