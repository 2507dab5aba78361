"""The least time in which a device could finish a problem."""

from dataclasses import dataclass, field

from anyblas._core.types import is_complex
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.problem import Problem


@dataclass(frozen=True)
class Limits:
    bytes_per_us: float
    #: By type. Where it is not known, memory alone sets the limit.
    flops_per_us: dict[str, float] = field(default_factory=dict)
    #: What the timer shows for an empty launch.
    launch_us: float = 0

    def floor_us(self, case: Case, problem: Problem) -> float:
        flops = problem.multiply_adds * (8 if is_complex(case.dtype) else 2)
        rate = self.flops_per_us.get(case.letter) if case.precision == "ieee" else None
        arithmetic = flops / rate if rate else 0
        return max(problem.elements * case.dtype.itemsize / self.bytes_per_us, arithmetic)


#: Rates that the device sustains, by its model.
KNOWN_LIMITS = {
    "NVIDIA H100 80GB HBM3": Limits(
        3.1e6, {**dict.fromkeys("HB", 800e6), **dict.fromkeys("SDCZ", 67e6)}, 3.5
    ),
}
