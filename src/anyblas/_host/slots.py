"""A call's operands and scalars, as NumPy arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from anyblas._core.operand import Number, Operand, Scalar
from anyblas._core.types import DType, accumulator_of, is_complex

Values: TypeAlias = NDArray[Any]


class Slots:
    def __init__(self, values: list[Any]) -> None:
        self._values = values

    def view(self, operand: Operand) -> Values:
        """The stored elements themselves."""
        return operand.at(self._values[operand.slot])

    def read(self, operand: Operand) -> Values:
        """What the elements stand for, in the accumulator's type. A copy only where need be."""
        dtype = accumulator_of(operand.dtype)
        if dtype == operand.dtype and not operand.conjugated:
            return self.view(operand)
        stored = self.view(operand.unbroadcast())
        values = stored.conj() if operand.conjugated else stored.astype(dtype)
        return np.broadcast_to(values, operand.shape)

    def scalar(self, scalar: Scalar, dtype: DType, core_rank: int = 0) -> Values:
        """A scalar for operands of `dtype`. It has no axes if all batch items share it."""
        if isinstance(scalar, Operand):
            values = self.read(scalar.unbroadcast()).copy()
            return values.reshape(values.shape + (1,) * core_rank if values.size > 1 else ())
        return np.array(self._number(scalar, dtype), accumulator_of(dtype))

    def equals(self, scalar: Scalar, dtype: DType, value: int) -> bool:
        """Whether a scalar has this value in every batch item."""
        if isinstance(scalar, Operand):
            return bool((self.scalar(scalar, dtype) == value).all())
        return self._number(scalar, dtype) == value

    def _number(self, scalar: Number | int, dtype: DType) -> complex:
        if not isinstance(scalar, Number):
            return scalar
        real: float = self._values[scalar.real_slot]
        return complex(real, self._values[scalar.imaginary_slot]) if is_complex(dtype) else real
