"""Plans for band systems. What no kernel can solve at once is factored, and then solved."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.operation import AnyOperation
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.target import Target
from anyblas._core.types import INT32
from anyblas._core.workspace import Workspace
from anyblas._families.band.narrow import MOST_DIAGONALS, solve_narrow
from anyblas._families.band.operations import (
    BandFactors,
    BandFactorsSolve,
    BandSolve,
    TridiagonalSolve,
)
from anyblas._families.band.teams import solve_by_teams
from anyblas._families.common.matrices import Matrix
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size
from anyblas._families.common.staging import local_bytes_of
from anyblas._families.factorisation.blocks import cleared, find_info
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Steps, planner
from anyblas._families.trsv.operations import Solve
from anyblas._families.trsv.sweep import Pass, sweep


class Band(NamedTuple):
    order: int
    below: int
    above: int
    width: int
    pitch: int


def _by_columns(solve: AnyOperation) -> AnyOperation:
    """The same, with an item for each right-hand side, which is then a vector."""
    rank, count = len(solve.batch), solve.out.shape[-1]
    changes = {
        name: x.transposed().as_column() if name in ("out", "b") else x.inserted(rank, count)
        for name, x in solve.operands.items()
    }
    return collapse_batch(solve.with_fields(changes), rank + 1)


def _diagonal(ab: Operand, structure: Structure, shift: int) -> Operand | None:
    """The elements whose columns are `shift` past their rows."""
    if not -structure.below <= shift <= structure.above:
        return None
    row, columns = structure.above - shift, range(max(shift, 0), ab.shape[-1] + min(shift, 0))
    return ab.block(range(row, row + 1), columns).transposed().as_vector()


def _is_widely_shared(solve: BandSolve | TridiagonalSolve, a: Operand, target: Target) -> bool:
    """Whether each matrix has enough right-hand sides to repay factoring it in sequence."""
    rank, order = len(solve.batch), solve.out.shape[-2]
    sharing = solve.out.size // order // prod(a.unbroadcast().shape[:rank])
    return bool(
        sharing >= _tuning.parameters(target, a.dtype, "gbsv_narrow")["sharing"] * target.units
    )


@planner
def plan_tridiagonal_solve(solve: TridiagonalSolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    (*items, order, _), diagonals = solve.out.shape, (solve.above, solve.diagonal, solve.below)
    if solve.out.size and not all(_is_widely_shared(solve, x, target) for x in diagonals if x.size):
        each = _by_columns(solve)
        given: list[Operand | None] = [each.below, each.diagonal, each.above]
        out, b = each.out.as_vector(), each.b.as_vector()
        yield from solve_narrow(out, given, 1, b, each.info, target, workspace)
        return
    distinct = [max(x.unbroadcast().shape[axis] for x in diagonals) for axis in range(len(items))]
    ab = workspace.dense((*distinct, 3, order), solve.out.dtype)
    structure = Structure(Storage.BAND, Kind.PLAIN, order, order, 1, 1)
    for shift, x in zip((1, 0, -1), diagonals, strict=True):
        if (own := _diagonal(ab, structure, shift)) and x.size:
            yield Copy(own, x.with_layout(own.shape, x.strides))
    yield BandSolve(solve.out, ab.broadcast((*items, 3, order)), structure, solve.b, solve.info)


@planner
def plan_band_solve(solve: BandSolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    ab, structure, order = solve.ab, solve.structure, solve.structure.rows
    if not order:
        yield cleared(solve.info)
        return
    below, above = min(structure.below, order - 1), min(structure.above, order - 1)
    is_narrow = structure.kind is Kind.PLAIN and below + above < MOST_DIAGONALS
    if is_narrow and solve.out.size and not _is_widely_shared(solve, ab, target):
        each = _by_columns(solve)
        shifts = range(-below, above + 1) if below or above else range(2)  # It needs two.
        diagonals = [_diagonal(each.ab, structure, shift) for shift in shifts]
        out, b = each.out.as_vector(), each.b.as_vector()
        yield from solve_narrow(out, diagonals, below, b, each.info, target, workspace)
        return

    if launch := solve_by_teams(solve, target, workspace):
        yield launch
        return

    # Bands that lie outside the matrix are left out.
    ab = ab.distinct_matrices().part(
        -2, range(structure.above - above, structure.above + below + 1)
    )
    structure, is_lu = replace(structure, below=below, above=above), structure.kind is Kind.PLAIN
    fill_in = below if is_lu else 0
    items, bands = ab.shape[:-2], ab.shape[-2] + fill_in
    factors = workspace.dense((*items, order, bands), ab.dtype).transposed()
    pivots = workspace.dense((*items, order), INT32) if is_lu else None
    yield _factoring(factors, ab, structure, pivots, target, workspace)
    factors = factors.broadcast((*solve.batch, bands, order))
    pivots = pivots and pivots.broadcast((*solve.batch, order))
    yield BandFactorsSolve(solve.out, factors, structure, pivots, solve.b)
    yield _info(solve.info, factors, structure, solve.out, target)


def _of_factors(structure: Structure) -> Structure:
    if structure.kind is Kind.PLAIN:
        return replace(structure, above=structure.above + structure.below)
    return replace(structure, kind=Kind.PLAIN)


def _info(
    info: Operand, factors: Operand, structure: Structure, spoiled: Operand | None, target: Target
) -> Launch:
    diagonal = _diagonal(factors, _of_factors(structure), 0)
    assert diagonal
    square = diagonal.inserted(diagonal.rank, structure.rows)
    return find_info(info, square, spoiled, target, positive=structure.kind is not Kind.PLAIN)


def _factoring(
    out: Operand,
    ab: Operand,
    structure: Structure,
    pivots: Operand | None,
    target: Target,
    workspace: Workspace,
) -> Launch:
    batch, is_cholesky = Batch(out.shape[:-2], out.dtype), structure.kind is not Kind.PLAIN
    a, factors = Matrix.of(ab, structure), Matrix.of(out, _of_factors(structure))
    if is_cholesky and not structure.is_lower:  # A^T = U^T conj(U), which is a lower factorisation.
        a, factors = a.transposed(), factors.transposed()
    below, above = a.region.below, a.region.above
    width = 1 + (below if is_cholesky else factors.region.above)
    band = Band(structure.rows, below, above, width, width | 1)
    elements = (below + 2) * band.pitch + width + below + 1

    tuning = _tuning.parameters(target, out.dtype, "gbtrf")
    size, limit = fitted_group_size(tuning, target), local_bytes_of(target) // out.dtype.itemsize
    team = 1 << bits_to_cover(width - 1, size)
    # Rooms come in few sizes, for few compilations. An odd one spreads teams over the banks.
    step = 1 << max(elements.bit_length() - 3, 3)
    room = ceil_div(elements, step) * step + 1
    fewest = max(1, target.warp_size // team)
    teams = min(size // team, limit // room // fewest * fewest)
    if not teams:
        room, teams = 0, size // team
    windows = None if room else workspace.dense((*batch.shape, elements), out.dtype)
    arguments: Arguments = {
        "batch": batch,
        "band": band,
        "out": factors.memory(batch),
        "a": a.memory(batch),
        "pivots": batch.memory(pivots),
        "windows": batch.memory(windows),
    }
    constants = {"TEAM": team, "ROOM": room, "IS_CHOLESKY": is_cholesky, "GROUP_SIZE": teams * team}
    kernel = batch.kernel("band/gbtrf.cl", **constants)
    return Launch(kernel, ceil_div(batch.count, teams), teams * team, arguments)


@planner
def plan_band_factors(factoring: BandFactors, target: Target, workspace: Workspace) -> Steps:
    factoring = collapse_batch(factoring, factoring.out.rank - 2)
    out, structure, columns = factoring.out, factoring.structure, range(factoring.out.shape[-1])
    if not columns:
        yield cleared(factoring.info)
        return
    yield cleared(out.part(-1, columns[: _of_factors(structure).above]))
    yield cleared(out.part(-1, columns[::-1][: structure.below]))
    yield _factoring(out, factoring.ab, structure, factoring.pivots, target, workspace)
    yield _info(factoring.info, out, structure, None if factoring.pivots else out, target)


@planner
def plan_band_factors_solve(solve: BandFactorsSolve, target: Target, workspace: Workspace) -> Steps:
    solve = _by_columns(solve)
    out, b = solve.out.as_vector(), solve.b.as_vector()
    factors, pivots = solve.factors, solve.pivots
    structure = _of_factors(solve.structure)
    if pivots is None:
        adjoint = factors.conjugate(), structure, True
        plain = factors, structure, False
        first, second = (plain, adjoint) if structure.is_lower else (adjoint, plain)
        yield Solve(out, *first, b)
        yield Solve(out, *second, out)
        return

    lower, upper = Matrix.of(factors, structure), replace(structure, below=0)
    triangle = factors.part(-2, range(upper.above + 1))
    if solve.transposed:
        yield Solve(out, triangle, upper, True, b)
        yield from _with_swaps(Pass.TRANSPOSE, out, lower, pivots, out, target)
    else:
        yield from _with_swaps(Pass.SWAPS, out, lower, pivots, b, target)
        yield Solve(out, triangle, upper, False, out)


def _with_swaps(
    kind: Pass, out: Operand, lower: Matrix, pivots: Operand, x: Operand, target: Target
) -> Steps:
    turned = [each.reversed() if kind is Pass.TRANSPOSE else each for each in (out, x)]
    if launch := sweep(kind, turned[0], lower, turned[1], target, pivots=pivots):
        yield launch
        return
    if x.conjugated or not x.is_view_of(out):
        yield Copy(out, x)
    batch = Batch(out.shape[:-1], out.dtype)
    arguments: Arguments = {
        "order": out.shape[-1],
        "bands": lower.region.below,
        "transposed": kind is Pass.TRANSPOSE,
        "x": batch.memory(out),
        "a": lower.memory(batch),
        "pivots": batch.memory(pivots),
    }
    yield thread_per_item("band/gbtrs_wide.cl", "gbtrs_wide", batch, target, arguments)
