"""The plan for the inverse of a triangle: solves with the identity, by halves to skip its zeros."""

from dataclasses import replace

from anyblas import _tuning
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.factorisation.blocks import find_info, halves, triangular_solve
from anyblas._families.planning import Steps, planner
from anyblas._families.rank_update.planner import clear_above_diagonal, copy_part, fill_identity
from anyblas._families.trsm.operations import TriangleInverse, ZeroOnDiagonal
from anyblas._families.trsm.small import SmallSolve, TriangleKind


@planner
def plan_triangle_inverse(inverse: TriangleInverse, target: Target, workspace: Workspace) -> Steps:
    inverse = collapse_batch(inverse, inverse.out.rank - 2)
    out, a, is_unit = inverse.out, inverse.a, inverse.kind is Kind.UNIT
    with workspace.scope():
        whole = out if inverse.fills_rest else workspace.like(out)
        lower = TriangleKind.UNIT if is_unit else TriangleKind.STORED
        small = SmallSolve(whole, a, None, lower, TriangleKind.ABSENT, info=inverse.info)
        if launches := small.launches(target):
            yield from launches
            if whole is not out:
                yield from copy_part(out, whole, _lower_part(out), target)
            return
    if out.size:
        yield from _by_halves(out, a, inverse.kind, target, workspace)
    if inverse.fills_rest:
        yield from clear_above_diagonal(out, target)
    diagonal = a.part(-1, range(0)) if is_unit else a
    yield find_info(inverse.info, diagonal, out, target, is_triangle=True)


@planner
def plan_zero_on_diagonal(search: ZeroOnDiagonal, target: Target, workspace: Workspace) -> Steps:
    search = collapse_batch(search, search.out.rank)
    yield find_info(search.out, search.a, None, target)


def _lower_part(a: Operand) -> Structure:
    return Structure.full_triangle(Kind.PLAIN, a.shape[-1], "L")


def _by_halves(out: Operand, a: Operand, kind: Kind, target: Target, workspace: Workspace) -> Steps:
    if a.shape[-1] <= _tuning.parameters(target, a.dtype, "trtri")["largest_whole"]:
        with workspace.scope():
            whole = workspace.like(out)
            yield from fill_identity(whole, target)
            yield triangular_solve(whole, a, kind, "L", whole)
            yield from copy_part(out, whole, _lower_part(out), target)
        return
    top, bottom = halves(a.shape[-1])
    below, first, second = out.block(bottom, top), a.block(top, top), a.block(bottom, bottom)
    yield replace(triangular_solve(below, second, kind, "L", a.block(bottom, top)), alpha=-1)
    yield triangular_solve(below.transposed(), first.transposed(), kind, "U", below.transposed())
    yield from _by_halves(out.block(top, top), first, kind, target, workspace)
    yield from _by_halves(out.block(bottom, bottom), second, kind, target, workspace)
