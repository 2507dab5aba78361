"""Plans for the eigenvalues of a large Hermitian matrix, through a real tridiagonal one."""

from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import INT32, real_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size
from anyblas._families.common.staging import local_bytes_of
from anyblas._families.eigen.operations import Eigen
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.level1.operations import Convert, Copy
from anyblas._families.planning import Steps
from anyblas._families.qr.operations import QProduct

#: The rows that stedc.cl needs, and the first three of the reals.
_REALS, _INTEGERS = 10, 4
_DIAGONAL, _BESIDE, _VALUES = range(3)
_WARP = 32


class Tridiagonalisation(NamedTuple):
    order: int
    groups: int
    first: int
    end: int


class Division(NamedTuple):
    order: int
    padded: int
    size: int


class Spectrum:
    """The largest eigenvalues of what hermitian.cl makes of `a`, and their vectors."""

    def __init__(self, a: Operand, target: Target, workspace: Workspace, *, embeds: bool) -> None:
        self._a, self._target, self._workspace, self._embeds = a, target, workspace, embeds
        self._batch, self._real = Batch(a.shape[:-2], a.dtype), real_of(a.dtype)
        items, self._order = self._batch.shape, a.shape[-1] * (1 + embeds)
        largest_leaf = _tuning.parameters(target, self._real, "jacobi")["largest_leaf"]
        self._levels = (ceil_div(self._order, largest_leaf) - 1).bit_length()
        self._padded = ceil_div(self._order, 1 << self._levels) << self._levels
        self._reals = workspace.dense((*items, _REALS, self._padded), self._real)
        self._factors = workspace.dense(items, self._real)

    def steps(self, values: Operand, vectors: Operand | None, info: Operand) -> Steps:
        """They are ascending, or for an embedding descending."""
        batch, order, workspace, count = self._batch, self._order, self._workspace, values.shape[-1]
        whole = workspace.packed((*batch.shape, order, order), batch.dtype).transposed()
        taus = workspace.dense((*batch.shape, order), batch.dtype)
        yield self._loading(whole)
        memories = {"diagonal": self._row(_DIAGONAL), "beside": self._row(_BESIDE), "taus": taus}
        parts: Arguments = {name: batch.memory(x) for name, x in {"a": whole, **memories}.items()}
        with workspace.scope():
            yield from self._in_registers(parts) or self._tridiagonalising(parts)
        wanted = range(order - count, order)[:: -1 if self._embeds else 1]
        if vectors:
            with workspace.scope():
                yield from self._dividing(vectors, wanted)
            below = range(1, order)
            turned, reflectors = vectors.part(-2, below), whole.part(-2, below)
            yield QProduct(turned, reflectors, taus.part(-1, range(order - 1)), turned)
        else:
            yield self._bisecting(count)
        arguments: Arguments = {
            "count": count,
            "are_singular": self._embeds,
            "out": batch.memory(values),
            "values": batch.memory(self._row(_VALUES).part(-1, wanted)),
            "factors": batch.memory(self._factors),
            "info": batch.memory(info),
        }
        yield thread_per_item(
            "eigen/finish.cl", "finish_values", batch, self._target, arguments, count
        )

    def _row(self, index: int) -> Operand:
        return self._reals.part(-2, range(index, index + 1)).transposed().as_vector()

    def _loading(self, whole: Operand) -> Launch:
        batch = self._batch
        size = fitted_group_size(
            _tuning.parameters(self._target, batch.dtype, "sytrd"), self._target
        )
        arguments: Arguments = {
            "batch": batch,
            "order": self._order,
            "embeds": self._embeds,
            "out": batch.memory(whole),
            "a": batch.memory(self._a),
            "factors": batch.memory(self._factors),
        }
        return Launch(
            batch.kernel("eigen/hermitian.cl", GROUP_SIZE=size), batch.count, size, arguments
        )

    def _in_registers(self, parts: Arguments) -> list[Launch]:
        """The launch of sytrd_rows.cl, if a group can hold the matrix."""
        batch, target = self._batch, self._target
        tuning = _tuning.parameters(target, batch.dtype, "sytrd_rows")
        order = max(_WARP, 1 << bits_to_cover(self._order, self._order))
        layers = ceil_div(order * batch.dtype.itemsize, tuning["row_bytes"])
        size = order * layers
        room_bytes = (3 * size + 5 * order) * batch.dtype.itemsize
        if size > fitted_group_size(tuning, target) or room_bytes > local_bytes_of(target):
            return []
        resident = tuning["group_size"] // size
        kernel = batch.kernel(
            "eigen/sytrd_rows.cl",
            GROUP_SIZE=size,
            RESIDENT_GROUPS=resident,
            ORDER=order,
            LAYERS=layers,
        )
        return [Launch(kernel, batch.count, size, {"batch": batch, "order": self._order, **parts})]

    def _tridiagonalising(self, parts: Arguments) -> Steps:
        """Groups share each step while the rest is large, and the batch leaves units idle."""
        batch, order, target = self._batch, self._order, self._target
        tuning = _tuning.parameters(target, batch.dtype, "sytrd")
        size, lanes = fitted_group_size(tuning, target), tuning["lanes"]
        wanted = tuning["groups_per_unit"] * target.units // batch.count
        groups = max(1, min(wanted, ceil_div(order, lanes)))
        shared_steps = max(0, order - tuning["largest_alone"]) if groups > 1 else 0
        rows = 2 + 3 * (groups if shared_steps else 1)
        vectors = self._workspace.packed((*batch.shape, rows, order), batch.dtype)
        arguments: Arguments = {"vectors": batch.memory(vectors), **parts}
        kernel = batch.kernel("eigen/sytrd.cl", GROUP_SIZE=size, LANES=lanes, LOADS=tuning["loads"])
        for k in range(shared_steps + 1):
            own = min(groups, ceil_div(order - k, lanes)) if k < shared_steps else 1
            work = Tridiagonalisation(order, own, k, k + 1 if k < shared_steps else order)
            yield Launch(
                kernel, batch.count * own, size, {"batch": batch, "work": work, **arguments}
            )

    def _bisecting(self, count: int) -> Launch:
        batch = Batch(self._batch.shape, self._real)
        rows = {"values": _VALUES, "diagonal": _DIAGONAL, "beside": _BESIDE}
        memories = {name: batch.memory(self._row(index)) for name, index in rows.items()}
        arguments: Arguments = {"order": self._order, "count": count, **memories}
        return thread_per_item("eigen/stebz.cl", "stebz", batch, self._target, arguments, count)

    def _dividing(self, vectors: Operand, wanted: range) -> Steps:
        """The tridiagonal matrix's vectors. Blocks of `size` are stacked, in `padded` rows."""
        batch, padded, workspace = (
            Batch(self._batch.shape, self._real),
            self._padded,
            self._workspace,
        )
        integers = workspace.dense((*batch.shape, _INTEGERS, padded), INT32)
        turning, found, merged = (
            workspace.packed((*batch.shape, padded, padded), self._real) for _ in range(3)
        )

        def launch(entry: str, size: int, blocks: Operand, threads: int = padded) -> Launch:
            memories = {"reals": self._reals, "integers": integers, "blocks": blocks}
            arguments: Arguments = {"division": Division(self._order, padded, size)}
            arguments |= {name: batch.memory(each) for name, each in memories.items()}
            return thread_per_item("eigen/stedc.cl", entry, batch, self._target, arguments, threads)

        def stack(matrices: Operand, height: int, width: int) -> Operand:
            return matrices.part(-1, range(width)).row_blocks(range(padded // height), height)

        size = padded >> self._levels
        values = self._row(_VALUES).as_column().row_blocks(range(padded // size), size).as_vector()
        yield launch("tear", size, turning)
        yield Eigen(values, stack(turning, size, size), stack(found, size, size), None)
        while size < padded:
            half, size = size, 2 * size
            yield launch("deflate", size, found, padded // size)
            yield from (launch(x, size, turning) for x in ("find_roots", "mend_weights", "combine"))
            factors = stack(found, half, half), stack(turning, half, size)
            yield MatrixProduct(stack(merged, half, size), 1, *factors, 0, None)
            found, merged = merged, found
        found = found.block(range(self._order), wanted)
        yield Copy(vectors, found) if vectors.dtype == found.dtype else Convert(vectors, found)
