"""Launches in which a team holds each matrix in its registers. See distributed.h."""

from dataclasses import dataclass
from typing import Any

from anyblas import _tuning
from anyblas._core.operand import Operand
from anyblas._core.plan import Argument, Launch, Target
from anyblas._planners.arguments import Batch, ceil_div, fitted_group_size, pack_length
from anyblas._planners.staging import Form, is_crowd, local_bytes_of

#: A team's column stays within a warp.
_MOST_TEAM_ROWS = 32
#: A unit shares out its registers evenly among four warps at a time.
_WARP_SET = 128


@dataclass(frozen=True)
class Team:
    rows: int
    columns: int
    #: What each member holds: rows, columns of the matrix, and columns of right-hand sides.
    part: tuple[int, int, int]

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def span(self, spans: int, *, rotates: bool) -> int:
        """The steps in each rolled loop, if there are to be about that many loops.

        A loop stays within one of a member's columns, unless the kernel rotates them.
        """
        if rotates:
            return ceil_div(self.part[1], spans) * self.columns
        steps = self.part[1] * self.columns
        return min(self.columns, max(self.rows, _power_from(steps // spans)))


@dataclass(frozen=True)
class Work:
    """A batch of factorisations of `a` by one kernel. With `b`, `out` is the solution."""

    #: The kernel's name.
    family: str
    out: Operand
    a: Operand
    steps: int
    info: Operand | None = None
    b: Operand | None = None
    #: Whether only the lower triangle of `out` is written.
    writes_triangle: bool = False
    #: Where the factors go, beside a solution.
    kept: Operand | None = None

    @property
    def batch(self) -> Batch:
        return Batch(self.a.shape[:-2], self.a.dtype)

    @property
    def sizes(self) -> tuple[int, int, int]:
        return self.a.shape[-2], self.a.shape[-1], self.b.shape[-1] if self.b else 0

    def launch(
        self, target: Target, arguments: dict[str, Argument], **constants: Any
    ) -> Launch | None:
        """The launch, with those further arguments and constants, if the matrices fit."""
        batch, (m, n, sides) = self.batch, self.sizes
        tuning = _tuning.parameters(target, "teams", batch.dtype)
        tuning |= _tuning.parameters(target, self.family, batch.dtype)
        is_exact = is_crowd(batch, target)
        team = self._team(tuning, target, is_exact=is_exact)
        if team is None or sides > tuning["most_sides"] or (self.b and not sides):
            return None

        staging, stage_bytes = self._staging()
        own_bytes, room = self._own_bytes(team, target), local_bytes_of(target)
        fewest = max(1, 32 // team.size) if target.language == "cuda" else 1  # For shuffles.
        is_staged = is_exact and max(m, n) <= tuning["largest_staged"]
        is_staged &= fewest * (own_bytes + stage_bytes) <= room
        items = max(fewest, fitted_group_size(tuning, target) // team.size)
        while items > fewest and items * (own_bytes + stage_bytes * is_staged) > room:
            items //= 2
        if items * own_bytes > room:
            return None

        size = items * team.size
        constants |= dict(zip(("ROWS", "COLUMNS", "SIDES"), team.part, strict=True))
        constants |= {"KEEPS_FACTORS": self.kept is not None}
        constants |= {"TEAM_ROWS": team.rows, "TEAM_COLUMNS": team.columns}
        if "spans" in tuning:
            constants["SPAN"] = team.span(tuning["spans"], rotates=self.family == "lu_team")
        constants |= {"GROUP_SIZE": size, "STAGED": is_staged, **(staging if is_staged else {})}
        constants["RESIDENT_GROUPS"] = self._resident_groups(team, size, tuning)
        shared: dict[str, Argument] = {
            "batch": batch.argument,
            "sizes": (m, n, sides, self.steps),
            "out": batch.memory(self.out),
            "a": batch.memory(self.a),
            "b": batch.memory(self.b),
            "info": batch.memory(self.info),
        }
        kernel = batch.kernel(f"{self.family}.cl", self.family, **constants)
        return Launch(kernel, ceil_div(batch.count, items), size, shared | arguments)

    def _team(self, tuning: dict[str, Any], target: Target, *, is_exact: bool) -> Team | None:
        """The tuned team for such sizes, widened until a member's part fits its registers."""
        m, n, sides = self.sizes
        if not is_exact:  # Few sizes, for few compilations.
            m, n = (_power_from(max(size, tuning["smallest_class"])) for size in (m, n))
            sides = sides and tuning["most_sides"]
        if max(m, n) > tuning["longest_side"]:
            return None
        classes = tuning["classes"]
        rows, columns = (
            next((each["team"][axis] for each in classes if size <= each["order"]), beyond)
            for axis, size, beyond in ((0, m, _MOST_TEAM_ROWS), (1, n, classes[-1]["team"][1]))
        )
        while rows * columns <= min(tuning["largest_team"], target.max_group_size):
            part = ceil_div(m, rows), ceil_div(n, columns), ceil_div(sides, columns)
            fits = part[0] * sum(part[1:]) * self.a.dtype.itemsize <= tuning["part_bytes"]
            if fits and max(part) <= tuning["longest_part"]:
                return Team(rows, columns, part)
            columns *= 2
        return None

    def _resident_groups(self, team: Team, size: int, tuning: dict[str, Any]) -> int:
        """How many groups a unit has registers for, if the compiler is sparing with them."""
        rows, columns, sides = team.part
        words = rows * (columns + sides + 2) * self.a.dtype.itemsize // 4 + tuning["spare_words"]
        if self.a.table and max(self.a.shape[-2:]) <= tuning["largest_staged"]:
            words += tuning["table_words"]
        threads = min(tuning["unit_words"] // words // _WARP_SET * _WARP_SET, 1024)
        return int(max(1, threads // size))

    def _staging(self) -> tuple[dict[str, Any], int]:
        """The constants of staged matrices, and the local memory that an item then takes."""
        a, b = Form.of(self.a, self.kept), Form.of(self.b or self.a)
        out = Form.of(self.out, finest=self.writes_triangle)
        sizes = dict(zip(("M", "N", "NRHS", "STEPS"), (*self.sizes, self.steps), strict=True))
        constants = sizes | a.constants("A") | b.constants("B") | out.constants("OUT")
        return constants, max(a.bytes, out.bytes) + (b.bytes if self.b else 0)

    def _own_bytes(self, team: Team, target: Target) -> int:
        """The most local memory that a team takes besides, in any of the kernels."""
        (rows, columns, sides), pack = team.part, pack_length(self.a.dtype)
        elements = 3 * team.rows * (rows + 2 * pack)
        elements += team.columns * (4 * columns + sides + 2 * pack)
        if target.language != "cuda":  # It has no shuffles.
            elements += team.size * (columns + sides + 1 if self.family == "qr_team" else 2)
        return elements * self.a.dtype.itemsize + 48


def _power_from(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()
