"""Launches in which a team holds each matrix in its registers. See distributed.h."""

from typing import Any, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Capability, Target
from anyblas._families.common.sizes import ceil_div, fitted_group_size, pack_length
from anyblas._families.common.staging import Staging, is_large_batch, local_bytes_of
from anyblas._tuning import Tuning

#: A team's column stays within a warp.
_MOST_TEAM_ROWS = 32
#: A unit shares out its registers evenly among four warps at a time.
_WARP_SET = 128


@record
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


class TeamSizes(NamedTuple):
    rows: int
    columns: int
    nrhs: int
    steps: int


class TeamKernel(NamedTuple):
    """What sets one family's kernel apart."""

    file: str
    #: Its section of the tables, which overrides [teams].
    section: str
    #: Whether it rotates a member's columns through its registers.
    rotates: bool = False
    #: Whether a team sums down its columns, which without shuffles takes local memory.
    sums_columns: bool = False
    #: Unless it is named as the file.
    entry: str | None = None


@record
class ByTeams:
    """A batch of factorisations of `a` by one kernel. With `b`, `out` is the solution."""

    kernel: TeamKernel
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

    def launch(self, target: Target, arguments: Arguments, **constants: Any) -> Launch | None:
        """The launch, with those further arguments and constants, if the matrices fit."""
        batch, (m, n, nrhs) = self.batch, self.sizes
        tuning = _tuning.parameters(target, batch.dtype, "teams", self.kernel.section)
        is_exact = is_large_batch(batch, target)
        team = self._team(tuning, target, is_exact=is_exact)
        if team is None or nrhs > tuning["most_rhs"] or (self.b and not nrhs):
            return None

        staging, stage_bytes = self._staging()
        own_bytes, room = self._own_bytes(team, target), local_bytes_of(target)
        has_shuffles = Capability.SHUFFLE in target.capabilities  # They need whole warps.
        fewest = max(1, target.warp_size // team.size) if has_shuffles else 1
        is_staged = is_exact and max(m, n) <= tuning["largest_staged"]
        is_staged = is_staged and fewest * (own_bytes + stage_bytes) <= room
        item_bytes = own_bytes + stage_bytes if is_staged else own_bytes
        items = max(fewest, fitted_group_size(tuning, target) // team.size)
        while items > fewest and items * item_bytes > room:
            items //= 2
        if items * own_bytes > room:
            return None

        size = items * team.size
        constants |= dict(zip(("ROWS", "COLUMNS", "RHS"), team.part, strict=True))
        constants |= {"KEEPS_FACTORS": self.kept is not None}
        constants |= {"TEAM_ROWS": team.rows, "TEAM_COLUMNS": team.columns}
        if "spans" in tuning:
            constants["SPAN"] = team.span(tuning["spans"], rotates=self.kernel.rotates)
        constants |= {"GROUP_SIZE": size, "STAGED": is_staged, **(staging if is_staged else {})}
        constants["RESIDENT_GROUPS"] = self._resident_groups(team, size, tuning)
        shared: Arguments = {
            "batch": batch,
            "sizes": TeamSizes(m, n, nrhs, self.steps),
            "out": batch.memory(self.out),
            "a": batch.memory(self.a),
            "b": batch.memory(self.b),
            "info": batch.memory(self.info),
        }
        kernel = batch.kernel(self.kernel.file, self.kernel.entry, **constants)
        return Launch(kernel, ceil_div(batch.count, items), size, shared | arguments)

    def _team(self, tuning: Tuning, target: Target, *, is_exact: bool) -> Team | None:
        """The tuned team for such sizes, widened until a member's part fits its registers."""
        m, n, nrhs = self.sizes
        if not is_exact:  # Few sizes, for few compilations.
            m, n = (_power_from(max(size, tuning["smallest_class"])) for size in (m, n))
            nrhs = tuning["most_rhs"] if nrhs else 0
        if max(m, n) > tuning["longest_line"]:
            return None
        classes = tuning["classes"]
        rows = next((x["team"][0] for x in classes if m <= x["order"]), _MOST_TEAM_ROWS)
        columns = next((x for x in classes if n <= x["order"]), classes[-1])["team"][1]
        while rows * columns <= min(tuning["largest_team"], target.max_group_size):
            part = ceil_div(m, rows), ceil_div(n, columns), ceil_div(nrhs, columns)
            fits = part[0] * sum(part[1:]) * self.a.dtype.itemsize <= tuning["part_bytes"]
            if fits and max(part) <= tuning["longest_part"]:
                return Team(rows, columns, part)
            columns *= 2
        return None

    def _resident_groups(self, team: Team, size: int, tuning: Tuning) -> int:
        """How many groups a unit has registers for, if the compiler is sparing with them."""
        rows, columns, nrhs = team.part
        words = rows * (columns + nrhs + 2) * self.a.dtype.itemsize // 4 + tuning["spare_words"]
        if self.a.table and max(self.a.shape[-2:]) <= tuning["largest_staged"]:
            words += tuning["table_words"]
        threads = min(tuning["unit_words"] // words // _WARP_SET * _WARP_SET, 1024)
        return int(max(1, threads // size))

    def _staging(self) -> tuple[dict[str, Any], int]:
        """The constants of staged matrices, and the local memory that an item then takes."""
        a, b = Staging.of(self.a, self.kept), Staging.of(self.b or self.a)
        out = Staging.of(self.out, finest=self.writes_triangle)
        sizes = dict(zip(("M", "N", "NRHS", "STEPS"), (*self.sizes, self.steps), strict=True))
        constants = sizes | a.constants("A") | b.constants("B") | out.constants("OUT")
        return constants, max(a.bytes, out.bytes) + (b.bytes if self.b else 0)

    def _own_bytes(self, team: Team, target: Target) -> int:
        """The most local memory that a team takes besides, in any of the kernels."""
        (rows, columns, nrhs), pack = team.part, pack_length(self.a.dtype)
        elements = 3 * team.rows * (rows + 2 * pack)
        elements += team.columns * (4 * columns + nrhs + 2 * pack)
        if Capability.SHUFFLE not in target.capabilities:
            elements += team.size * (columns + nrhs + 1 if self.kernel.sums_columns else 2)
        return elements * self.a.dtype.itemsize + 48


def _power_from(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()
