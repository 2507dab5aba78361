"""The array interface. Each routine is a public function, and a description of its operation."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from numpy.typing import NDArray

if TYPE_CHECKING:  # The standard TypeVar has no default before Python 3.13.
    import typing_extensions

    Result = typing_extensions.TypeVar("Result", default=NDArray[Any])
else:
    Result = TypeVar("Result")

#: An array of any library that anyblas reads, or a nested list.
Array: TypeAlias = Any
#: The operand whose library makes the results. For a list, or a number, that is NumPy.
First: TypeAlias = Result | list[Any] | tuple[Any, ...] | float | complex
#: A number, or an array that broadcasts to the batch's shape.
Scalar: TypeAlias = Any

Trans: TypeAlias = Literal["N", "T", "C", "n", "t", "c"]
Uplo: TypeAlias = Literal["L", "U", "l", "u"]
Side: TypeAlias = Literal["L", "R", "l", "r"]
Precision: TypeAlias = Literal["ieee", "tf32", "tf32x3", "3m", "ozaki"]
