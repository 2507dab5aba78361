"""The arguments that a routine takes, in the order of their slots."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    name: str
    #: Each operand, with the number of its last axes that are not batch axes.
    operands: dict[str, int]
    #: Numbers, or arrays that broadcast to the batch.
    scalars: tuple[str, ...] = ()
    #: How many arrays it returns. Each has an entry of `out`.
    results: int = 1
    #: The operand, if any, that holds right-hand sides: a matrix of them, or one vector.
    sides: str | None = None

    @property
    def outs(self) -> tuple[str, ...]:
        return ("out",) if self.results == 1 else tuple(f"out[{i}]" for i in range(self.results))

    @property
    def parameters(self) -> tuple[str, ...]:
        return (*self.operands, *self.scalars, *self.outs)

    def imaginary_slot(self, slot: int) -> int:
        """Where a call keeps the imaginary part of the number in `slot`."""
        return len(self.parameters) + slot

    @property
    def scratch_slot(self) -> int:
        return len(self.parameters) + len(self.operands) + len(self.scalars)
