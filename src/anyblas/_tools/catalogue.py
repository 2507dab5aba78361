"""A valid call of each routine, at any sizes and for any batch.

`anyblas check`, the tuner and the tests take their calls from here, so one entry brings a routine
into all of them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from anyblas._core.operand import Shape
from anyblas._core.types import (
    FLOATING_TYPES,
    REAL_TYPES,
    SOLVER_TYPES,
    DType,
    Types,
)


@dataclass(frozen=True)
class Sample:
    """Sizes at which a routine reaches one of its kernels, or a path through one."""

    #: The order. `m` and `k` are the same unless they are given.
    n: int
    m: int | None = None
    k: int | None = None
    #: The right-hand sides.
    nrhs: int = 2
    #: The rows of band storage, or the groups of a product.
    bands: int = 3
    batch: Shape = ()
    #: The memory order of the first operands. The others are in C order.
    orders: str = ""
    keywords: dict[str, Any] = field(default_factory=dict, hash=False)
    #: Whether it would take a simulator too long.
    is_large: bool = False


class Entry(NamedTuple):
    #: Each operand's kind, with the sizes of its own axes, as "dense:m,k". See examples.py.
    operands: str
    keywords: dict[str, Any] = {}  # noqa: RUF012
    #: Only a routine that has kernels of its own needs these.
    samples: tuple[Sample, ...] = ()
    types: Types = FLOATING_TYPES
    #: The places of the results whose vectors have arbitrary signs or phases.
    arbitrary: tuple[int, ...] = ()

    def without_phases(self, results: Iterable[Any]) -> list[Any]:
        """The results, less what may differ from device to device."""
        return [
            abs(each) if place in self.arbitrary else each
            for place, each in enumerate(results)
            if each is not None
        ]


def _large(n: int, **others: Any) -> Sample:
    return Sample(n, **others, is_large=True)


_LOWER, _UPPER, _ADDS = {"uplo": "L"}, {"uplo": "U"}, {"alpha": 2, "beta": -1}
_VECTOR, _VECTORS, _SQUARE = "dense:n", "dense:n dense:n", "dominant:n,n"
_SHORT = (Sample(45, batch=(2,)),)
_ACROSS = Sample(45, batch=(70,), orders="FF"), Sample(14_003, batch=(3,), orders="FF")
_REDUCED = (*_SHORT, *_ACROSS, Sample(41_003), _large(1 << 20))
_MATRIX_VECTOR = (
    *(
        Sample(n, m, orders=order)
        for order, shapes in (
            ("C", ((21, 16), (3, 9001), (2001, 8))),
            ("F", ((16, 21), (9001, 3), (8, 2001))),
        )
        for m, n in shapes
    ),
    _large(8192, m=512),
    _large(512, m=8192, orders="F"),
)
_MATRIX_MATRIX = (
    *(
        Sample(n, m, k, orders=orders, is_large=m > 500)
        for m, n, k in (
            (40, 24, 56),
            (35, 9, 21),
            (8, 18, 1000),
            (1100, 2100, 300),
            (515, 520, 200),
        )
        for orders in ("CC", "FF")
    ),
    Sample(3, batch=(257,)),
    *(Sample(3, m, 5, batch=(2,)) for m in (21, 601)),
    Sample(3, 5, 1501),
    *(_large(n, batch=(257,)) for n in (21, 50)),
    _large(256, k=8192, orders="CF"),
    *(_large(1000, keywords={"precision": each}) for each in ("tf32x3", "3m")),
)
_GROUPED = Sample(24, 75, 40), _large(264, m=1500, k=200)
_RANK_K = Sample(35, k=24), Sample(3, batch=(257,)), _large(520, k=24), _large(1200)
_STRUCTURED = (
    *(Sample(n, nrhs=nrhs, is_large=n > 500) for n in (35, 520) for nrhs in (2, 24)),
    _large(1200, nrhs=1200, keywords=_UPPER),
    Sample(3, nrhs=3, batch=(257,)),
)
_SYSTEMS = (
    Sample(3, batch=(257,)),
    Sample(19),
    *(_large(n, batch=(count,)) for n, count in ((21, 257), (50, 257), (140, 2))),
)
_TALL = Sample(3, 1030), _large(12, m=5000), _large(40, m=9000), _large(12, m=150_000)
_SPECTRA = (
    Sample(3, batch=(257,)),
    Sample(7, batch=(21,)),
    _large(40),
    Sample(35),
    Sample(35, keywords={"vectors": False}),
    _large(400, batch=(2,)),
)
_LINES = Sample(9, batch=(21,)), Sample(600, batch=(2,)), _large(40, nrhs=40_000)
_BANDED = (
    Sample(45, nrhs=1, bands=9, batch=(3,), keywords={"ku": 6}),
    Sample(130, nrhs=1, bands=5, keywords={"ku": 2}),
)
_SWEEPS = (
    Sample(40, keywords={"trans": "C"}),
    Sample(140, bands=261, keywords={"kl": 130}),
    _large(40, nrhs=5000),
)
_REAL_SOLVER_TYPES = Types("float32", "float64")
_PANELS = Sample(70, batch=(2,)), _large(600), _large(2100, orders="F")

_ENTRIES = {
    "copy": Entry(_VECTOR, samples=(Sample(1001),)),
    "asum nrm2 iamax": Entry(_VECTOR, samples=_REDUCED),
    "sum iamin imax imin": Entry(_VECTOR),
    "axpy": Entry(_VECTORS, _ADDS, _SHORT),
    "scal": Entry("dense:n scalar", samples=(Sample(3, batch=(1100,)),)),
    "dot": Entry(_VECTORS, types=REAL_TYPES),
    "dotu": Entry(_VECTORS),
    "dotc": Entry(_VECTORS, samples=_REDUCED),
    "swap": Entry(_VECTORS, samples=_SHORT),
    "rot": Entry("dense:n dense:n real scalar", samples=_SHORT),
    "rotm": Entry("dense:n dense:n rotation", samples=_SHORT),
    "rotg": Entry("positive positive", samples=(Sample(1, batch=(2, 45)),)),
    "rotmg": Entry("positive " * 4, samples=(Sample(1, batch=(3,)),), types=REAL_TYPES),
    "gemv": Entry("dense:m,n dense:n dense:m", _ADDS, _MATRIX_VECTOR),
    "gbmv": Entry("band:n dense:n dense:n", _ADDS | {"kl": 1, "ku": 1}, (Sample(99),)),
    "symv": Entry(f"{_SQUARE} {_VECTORS}", _ADDS | _LOWER, (Sample(261), _large(2000))),
    "hemv": Entry(f"{_SQUARE} {_VECTORS}", _ADDS | _LOWER),
    "sbmv": Entry(
        f"band:n {_VECTORS}",
        _ADDS | _LOWER,
        (Sample(17_000, orders="F"), _large(1 << 20), _large(1 << 20, orders="F")),
    ),
    "hbmv": Entry(f"band:n {_VECTORS}", _ADDS | _LOWER),
    "spmv hpmv": Entry(f"packed:n {_VECTORS}", _ADDS | _LOWER),
    "trmv": Entry(f"{_SQUARE} dense:n", _LOWER),
    "trsv": Entry(
        f"{_SQUARE} dense:n",
        _LOWER,
        (Sample(3), Sample(20), Sample(150), _large(2000), _large(4, batch=(301,))),
    ),
    "tbmv tbsv": Entry("band:n dense:n", _LOWER),
    "tpmv": Entry("packed:n dense:n", _LOWER, (Sample(9),)),
    "tpsv": Entry("packed:n dense:n", _LOWER),
    "ger geru": Entry(f"{_VECTORS} {_SQUARE}", {"alpha": 2}),
    "gerc": Entry(f"{_VECTORS} {_SQUARE}", {"alpha": 2}, (Sample(70), _large(2000))),
    "syr her": Entry(f"dense:n {_SQUARE}", _LOWER),
    "spr hpr": Entry("dense:n packed:n", _LOWER),
    "syr2": Entry(f"{_VECTORS} {_SQUARE}", _LOWER),
    "her2": Entry(f"{_VECTORS} {_SQUARE}", _LOWER, (Sample(70, keywords=_UPPER), _large(2000))),
    "spr2 hpr2": Entry(f"{_VECTORS} packed:n", _LOWER),
    "gemm": Entry("dense:m,k dense:k,n dense:m,n", _ADDS, _MATRIX_MATRIX),
    "gemm_grouped": Entry("dense:m,k dense:bands,k,n ends:bands,m", {"alpha": 2}, _GROUPED),
    "gemmt symm syr2k": Entry(f"{_SQUARE} {_SQUARE} {_SQUARE}", _ADDS | _LOWER),
    "hemm": Entry("dense:n,n dense:n,nrhs dense:n,nrhs", _ADDS | _LOWER, _STRUCTURED),
    "syrk": Entry(f"{_SQUARE} {_SQUARE}", _ADDS),
    "herk": Entry("dense:n,k dense:n,n", _ADDS, _RANK_K),
    "her2k": Entry("dense:n,k dense:n,k dense:n,n", _ADDS | _LOWER, (Sample(35), _large(520))),
    "trmm": Entry("dense:n,n dense:n,nrhs", _LOWER, _STRUCTURED),
    "trsm": Entry(
        f"{_SQUARE} dense:n,nrhs", _LOWER, (*_STRUCTURED, *_SYSTEMS, _large(600, nrhs=5000))
    ),
    "geam": Entry("dense:n,m dense:m,n", _ADDS | {"trans_a": "T"}, (Sample(70, 67), _large(2000))),
    "dgmm": Entry(f"{_SQUARE} dense:n", samples=(Sample(5, batch=(257,)),)),
    "tpttr": Entry("packed:n", _LOWER),
    "trttp": Entry(_SQUARE, _LOWER, (Sample(70),)),
    "im2col": Entry("image:n", {"kernel_size": 2, "padding": 1}, (Sample(5),)),
    "potrf": Entry(_SQUARE, _LOWER, _SYSTEMS + _PANELS, SOLVER_TYPES),
    "potrs": Entry(f"{_SQUARE} dense:n,nrhs", _LOWER, types=SOLVER_TYPES),
    "posv": Entry(f"{_SQUARE} dense:n,nrhs", _LOWER, _SYSTEMS, SOLVER_TYPES),
    "potri trtri": Entry(_SQUARE, _LOWER, _SYSTEMS[:2], SOLVER_TYPES),
    "getrf": Entry("reversed:m,n", {}, _TALL + _PANELS, SOLVER_TYPES),
    "getrs": Entry(f"{_SQUARE} pivots:n dense:n,nrhs", types=SOLVER_TYPES),
    "getri": Entry(f"{_SQUARE} pivots:n", {}, _SYSTEMS, SOLVER_TYPES),
    "matinv": Entry("reversed:n,n", {}, _SYSTEMS, SOLVER_TYPES),
    "gesv": Entry("reversed:n,n dense:n,nrhs", {}, _SYSTEMS, SOLVER_TYPES),
    "geqrf": Entry("dominant:m,n", {}, _TALL + _PANELS, SOLVER_TYPES),
    "gels": Entry("dominant:m,n dense:m,nrhs", {}, _SYSTEMS + _TALL, SOLVER_TYPES),
    "gtsv": Entry("beside:n heavy:n beside:n dense:n,nrhs", {}, _LINES, SOLVER_TYPES),
    "gbsv": Entry("band:n dense:n,nrhs", {"kl": 2, "ku": 0}, (_LINES[1], *_BANDED), SOLVER_TYPES),
    "gbtrf": Entry("band:n", {"kl": 2, "ku": 0}, _LINES[:1], SOLVER_TYPES),
    "gbtrs": Entry("band_lu:n unswapped:n dense:n,nrhs", {"kl": 1, "ku": 0}, _SWEEPS, SOLVER_TYPES),
    "pbsv": Entry("band:n dense:n,nrhs", _LOWER, _LINES[:1], SOLVER_TYPES),
    "pbtrs": Entry("band:n dense:n,nrhs", _LOWER, types=SOLVER_TYPES),
    "pbtrf": Entry("band:n", _LOWER, _LINES[:1], SOLVER_TYPES),
    "syev": Entry("spread:n,n", _LOWER, types=_REAL_SOLVER_TYPES, arbitrary=(1,)),
    "heev": Entry("spread:n,n", _LOWER, _SPECTRA, SOLVER_TYPES, arbitrary=(1,)),
    "gesvd": Entry(
        "spread:m,n", {}, (*_SPECTRA[:3], Sample(3, 60)), SOLVER_TYPES, arbitrary=(0, 2)
    ),
    "gelss": Entry("spread:m,n dense:m,nrhs", {}, (Sample(3, 5), Sample(5, 3)), SOLVER_TYPES),
    "orgqr": Entry("dominant:m,n small:n", types=SOLVER_TYPES),
    "ungqr": Entry("dominant:m,n small:n", {}, _SYSTEMS[:2], SOLVER_TYPES),
    "ormqr": Entry("dominant:m,n small:n dense:m,nrhs", types=SOLVER_TYPES),
    "unmqr": Entry("dominant:m,n small:n dense:m,nrhs", {}, _TALL[:2], SOLVER_TYPES),
}
ENTRIES = {name: entry for names, entry in _ENTRIES.items() for name in names.split()}


def samples_for(dtype: DType) -> Iterator[tuple[str, Sample]]:
    """Between them, these reach the kernels that those routines use by default."""
    for name, entry in ENTRIES.items():
        if dtype in entry.types:
            yield from ((name, sample) for sample in entry.samples)
