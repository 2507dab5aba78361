"""The arguments that a routine takes, in the order of their slots."""


class Signature:
    def __init__(
        self,
        name: str,
        operands: dict[str, int],
        scalars: tuple[str, ...] = (),
        results: int = 1,
        rhs: str | None = None,
        scalar_rank: int = 0,
        spread: tuple[str, ...] = (),
        title: str = "",
    ) -> None:
        self.name = name
        #: What errors call it. Two routines may stand behind one public function.
        self.title = title or name
        #: Each operand, with the number of its last axes that are not batch axes.
        self.operands = operands
        #: Numbers, or arrays that broadcast to the batch.
        self.scalars = scalars
        #: The number of a scalar's last axes that are not batch axes.
        self.scalar_rank = scalar_rank
        #: How many arrays it returns. Each has an entry of `out`.
        self.results = results
        #: The operand, if any, that holds right-hand sides: a matrix of them, or one vector.
        self.rhs = rhs
        #: The operands that broadcast over their own axes too, and so may lack some of those.
        self.spread = spread

        self.outs = ("out",) if results == 1 else tuple(f"out[{i}]" for i in range(results))
        self.parameters = (*operands, *scalars, *self.outs)
        self.slots = {name: slot for slot, name in enumerate(self.parameters)}
        #: After the parameters' slots come those of the numbers' imaginary parts, and then this.
        self.workspace_slot = len(self.parameters) + len(operands) + len(scalars)

    def imaginary_slot(self, slot: int) -> int:
        return len(self.parameters) + slot
