"""The array interface. Each routine is a public function, and a description of its operation."""

from typing import Any, TypeAlias

#: An array of any library that anyblas reads, or a nested list.
Array: TypeAlias = Any
#: A number, or an array that broadcasts to the batch's shape.
Scalar: TypeAlias = Any
