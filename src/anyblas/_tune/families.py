"""What is searched: each kernel family's parameters, and the cases on which they are timed."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from anyblas._bench.cases import Case, shrunk
from anyblas._core.plan import Target


@dataclass(frozen=True)
class Family:
    #: Its section in the tables.
    name: str
    #: The values of each parameter, in order. A dot leads into a list or a table.
    knobs: dict[str, tuple[int, ...]]
    #: Their sizes are none of the benchmark's, and none is round.
    probes: tuple[Case, ...]
    letters: str = "SDCZH"

    def cases(self, letter: str, target: Target) -> tuple[Case, ...]:
        cases = (replace(probe, letter=letter) for probe in self.probes)
        return tuple(map(shrunk, cases) if target.kind == "cpu" else cases)

    def edges(self, letter: str) -> tuple[Case, ...]:
        """The same cases, small and ragged, in both orders."""
        return tuple(
            replace(case, letter=letter, sizes=sizes, count=min(case.count, 301), row_major=by_rows)
            for case in self.probes
            for sizes in [tuple(min(size, size % 190 + 71) | 1 for size in case.sizes)]
            for by_rows in (False, True)
        )

    def neighbours(self, parameters: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """For each step of one knob, the parameter that it changes."""
        for path, values in self.knobs.items():
            name, *steps = (int(x) if x.isdigit() else x for x in path.split("."))
            try:
                present = _find(parameters, [name, *steps])
            except LookupError:  # This device or type has no such parameter.
                continue
            lower, higher = [x for x in values if x < present], [x for x in values if x > present]
            for value in lower[-1:] + higher[:1]:
                changed: Any = {name: deepcopy(parameters[str(name)])}
                *way, last = name, *steps
                _find(changed, way)[last] = value
                yield changed


def _find(tree: Any, way: list[int | str]) -> Any:
    for step in way:
        tree = tree[step]
    return tree


def _powers(least: int, most: int) -> tuple[int, ...]:
    return tuple(1 << bits for bits in range(least.bit_length() - 1, most.bit_length()))


def _probe(routine: str, *sizes: int, flags: str = "", count: int = 1) -> Case:
    return Case("probe", routine, "S", sizes, flags, count=count)


def _tile(index: int, **knobs: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    return {f"tiles.{index}.{name.replace('_', '.')}": values for name, values in knobs.items()}


def _teams(*classes: int) -> dict[str, tuple[int, ...]]:
    return {f"classes.{i}.team.{axis}": _powers(1, 32) for i in classes for axis in (0, 1)}


_GROUP = {"group_size": _powers(1, 512)}
_WAVE = {"threads_per_unit": _powers(16, 4096)}
_BLOCK = _GROUP | {"rows": _powers(1, 16), "columns": _powers(1, 16), "lanes": _powers(1, 64)}
_STAGED = {"group_size": _powers(32, 256), "local_bytes": (12288, 24576, 47104)}
_SIDES, _DEPTHS, _PARTS = _powers(16, 256), _powers(4, 128), _powers(2, 16)
_CPU_SIDES, _FEW = (24, 48, 96, 144, 192, 240, 336, 480), (1, 2, 3, 4, 6, 8)
_LONG, _WIDE = (200_008, 6_000_008), ((1800, 1500), (5000, 3000))
_PRODUCTS = (
    _probe("gemm", 2800, 3000, 1400, flags="NN"),
    _probe("gemm", 1400, 1200, 2200, flags="TN"),
    _probe("syrk", 1800, 1000),
)

#: Those that most programs spend most time in come first.
FAMILIES = (
    Family(
        "gemm_tiled",
        _tile(0, size_0=_SIDES, size_1=_SIDES, size_2=_DEPTHS, part_0=_PARTS, part_1=_PARTS),
        _PRODUCTS,
    ),
    Family(
        "gemm_cpu",
        _tile(0, size_0=_CPU_SIDES, size_1=_CPU_SIDES, size_2=(48, 96, 128, 256), part_1=_PARTS),
        _PRODUCTS,
    ),
    Family(
        "gemm_mma",
        _tile(0, size_0=_SIDES, size_1=_SIDES, size_2=_DEPTHS, stages=_FEW[1:], resident=_FEW),
        _PRODUCTS,
    ),
    Family("gemm_wgmma", _tile(0, stages=_FEW[1:], cluster=(1, 2)), _PRODUCTS, "H"),
    Family(
        "elementwise", _GROUP | {"packs": _powers(1, 16)}, tuple(_probe("axpy", n) for n in _LONG)
    ),
    Family(
        "reduce",
        _GROUP | _WAVE | {"packs": _powers(1, 16)},
        (_probe("nrm2", _LONG[0]), _probe("dot", _LONG[1]), _probe("iamax", _LONG[1])),
    ),
    Family(
        "gemv_columns",
        _GROUP | _WAVE | {"loads": _powers(1, 16), "lanes": _powers(1, 256)},
        tuple(_probe("gemv", *sizes, flags="N") for sizes in _WIDE),
    ),
    Family(
        "gemv_rows",
        _GROUP | _WAVE | {"rows": _powers(1, 8), "rounds": _powers(1, 64)},
        tuple(_probe("gemv", *sizes, flags="T") for sizes in _WIDE),
    ),
    Family(
        "product_strips",
        _BLOCK | {"groups_per_unit": _powers(1, 128)},
        (_probe("symv", 1800), _probe("trmv", 5000)),
    ),
    Family("update_tiles", _BLOCK, (_probe("ger", 1800), _probe("syr2", 5000))),
    Family("combine_tiles", _BLOCK, (_probe("geam", 3000),)),
    Family("repack_tiles", _BLOCK, (_probe("tpttr", 3000), _probe("trttp", 3000))),
    Family(
        "product_band_strips",
        _GROUP | {"rows": _powers(1, 8), "columns": _powers(1, 16)},
        (_probe("gbmv", 70_000, 90), _probe("sbmv", 70_000, 90)),
    ),
    Family(
        "product_narrow",
        _GROUP | {"loads": (4, 8, 12, 19)},
        (_probe("gbmv", 700_000, 3), _probe("sbmv", 700_000, 3)),
    ),
    Family(
        "solve",
        _GROUP | {"block": _powers(4, 32), "loads": _powers(1, 16), "panel": _powers(64, 2048)},
        (_probe("trsv", 3000), _probe("trsv", 1800, flags="T")),
    ),
    Family("trsm_wide", {"leaf": _powers(64, 1024)}, (_probe("trsm", 1400, 3000),), "SDCZ"),
    Family("gemm_small", _STAGED, tuple(_probe("gemm", n, count=70_000) for n in (5, 14))),
    Family(
        "solve_small",
        _STAGED | {"block": _powers(4, 16)},
        (_probe("getrs", 5, count=70_000), _probe("trsm", 22, count=20_000)),
        "SDCZ",
    ),
    Family(
        "lu_team",
        _teams(1, 2, 3, 4),
        tuple(_probe("getrf", n, count=20_000) for n in (7, 14, 28)),
        "SDCZ",
    ),
    Family(
        "qr_team",
        _teams(1, 3, 5),
        tuple(_probe("geqrf", n, count=20_000) for n in (7, 14, 28)),
        "SDCZ",
    ),
)
