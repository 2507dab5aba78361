"""The launch in which a team solves each system of up to a few dozen bands. See gbsv_teams.cl."""

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.band.operations import BandSolve
from anyblas._families.common.matrices import Matrix
from anyblas._families.common.sizes import bits_to_cover, ceil_div, pack_length, round_up
from anyblas._families.common.staging import local_bytes_of

#: A group is one warp, whose barriers cost almost nothing.
_GROUP_SIZE, _SMALLEST_TEAM = 32, 4
#: Rows are padded to their team, and may take this many times the operands' memory.
_MOST_WORKSPACE = 2


def solve_by_teams(solve: BandSolve, target: Target, workspace: Workspace) -> Launch | None:
    """The launch, if each system has its own matrix and few right-hand sides, and a row fits."""
    ab, batch, sides = solve.ab, Batch(solve.batch, solve.ab.dtype), solve.out.shape[-1]
    tuning = _tuning.parameters(target, batch.dtype, "gbsv_teams")
    is_positive, a = solve.structure.kind is not Kind.PLAIN, Matrix.of(ab, solve.structure)
    if is_positive and not solve.structure.is_lower:
        a = Matrix.of(ab.conjugate(), solve.structure).transposed()
    bands = max(a.region.below, a.region.above, _SMALLEST_TEAM)
    team, chunk = 1 << bits_to_cover(bands, bands), tuning["chunk"]
    reach, held_sides = team if is_positive else 2 * team, 1 if sides == 1 else tuning["most_sides"]
    row = round_up(reach + 1 + held_sides, pack_length(batch.dtype))
    # In elements, at least what a team takes of the kernel's `rooms` and of its `spare`.
    room, spare = 2 * (1 + chunk) * row + 2 * reach * held_sides + 4, team * (held_sides + 4)
    team_bytes = (room + spare) * batch.dtype.itemsize
    teams = min(_GROUP_SIZE // team, local_bytes_of(target) // team_bytes)
    fits = teams * team == _GROUP_SIZE <= target.max_group_size
    fits = fits and reach * batch.dtype.itemsize <= tuning["row_bytes"]
    if not (fits and 0 < sides <= held_sides and ab.distinct_matrices().shape == ab.shape):
        return None

    chunks = ceil_div(a.region.rows + team, chunk)
    kept = max(chunks - 2, 0) * chunk * row
    if batch.count * kept > _MOST_WORKSPACE * (ab.size + 2 * solve.out.size):
        return None
    arguments: Arguments = {
        "batch": batch,
        "bands": a.region,
        "sides": sides,
        "chunks": chunks,
        "out": batch.memory(solve.out),
        "a": a.memory(batch),
        "b": batch.memory(solve.b),
        "info": batch.memory(solve.info),
        "kept": batch.memory(workspace.dense((*batch.shape, kept), batch.dtype)),
    }
    constants = {"TEAM": team, "SIDES": held_sides, "CHUNK": chunk, "IS_POSITIVE": is_positive}
    kernel = batch.kernel("band/gbsv_teams.cl", GROUP_SIZE=_GROUP_SIZE, **constants)
    return Launch(kernel, ceil_div(batch.count, teams), _GROUP_SIZE, arguments)
