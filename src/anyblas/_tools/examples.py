"""The catalogue's calls, with operands that have values."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import anyblas
from anyblas._core.operand import Shape
from anyblas._core.types import (
    FLOAT64,
    INT32,
    DType,
    accumulator_of,
    real_of,
)
from anyblas._tools.catalogue import ENTRIES, Entry, Sample


class Layout(NamedTuple):
    """An operand without its values."""

    kind: str
    #: The sizes that its entry names.
    sizes: Shape
    shape: Shape
    dtype: DType
    order: Any
    #: The row that holds the diagonal, in band storage.
    diagonal: int


def layouts_of(name: str, sample: Sample, dtype: DType) -> Iterator[Layout]:
    summed = accumulator_of(dtype)
    types = {
        "scalar": summed,
        "real": real_of(summed),
        "rotation": real_of(summed),
        "pivots": INT32,
        "unswapped": INT32,
        "ends": INT32,
    }
    keywords = ENTRIES[name].keywords | sample.keywords
    for position, operand in enumerate(ENTRIES[name].operands.split()):
        kind, _, axes = operand.partition(":")
        given = [getattr(sample, axis) for axis in axes.split(",") if axis]
        sizes = tuple(sample.n if size is None else size for size in given)
        n = sample.n
        cores = {
            "band": (sample.bands, n),
            "band_lu": (sample.bands, n),
            "beside": (max(n - 1, 0),),
            "packed": (n * (n + 1) // 2,),
            "image": (2, n, 3),
            "rotation": (5,),
            "ends": (sample.bands,),
        }
        shape, order = sample.batch + cores.get(kind, sizes), sample.orders[position : position + 1]
        diagonal = keywords.get("ku", 0) + (keywords["kl"] if kind == "band_lu" else 0)
        yield Layout(kind, sizes, shape, types.get(kind, dtype), order or "C", diagonal)


def _values(layout: Layout, random: np.random.Generator) -> NDArray[Any]:
    """Products of dense ones are exact. The others are such that each solve is well conditioned."""
    n = layout.sizes[-1] if layout.sizes else 1
    if layout.kind == "pivots":
        return random.integers(np.arange(n), n, layout.shape)
    if layout.kind == "ends":
        return np.sort(random.integers(0, n + 1, layout.shape))
    if layout.kind == "unswapped":
        return np.broadcast_to(np.arange(n), layout.shape).copy()
    small = random.integers(-1, 2, layout.shape)
    match layout.kind:
        case "scalar" | "real" | "positive":
            return small + 2
        case "small":
            return (small + 2) / (4 * layout.shape[-1] or 1)
        case "rotation":
            return small * [0, 1, 1, 1, 1] - [1, 0, 0, 0, 0]
        case "band" | "band_lu":
            bands = layout.shape[-2]
            return small / (bands + 1) + 2 * np.eye(bands, 1, -layout.diagonal)
        case "heavy":
            return small + 4
        case "packed":
            return small / max(n, 1) + 2 * np.eye(n)[np.triu_indices(n)]
        case "spread":  # Its values lie well apart, so that their vectors are well defined.
            return small / max(n, 1) + np.eye(layout.sizes[0], n) * (2 * np.arange(n) + 3)
        case "dominant" | "reversed":
            dominant = small / max(n, 1) + 2 * np.eye(layout.sizes[0], n)
            return dominant[..., ::-1, :] if layout.kind == "reversed" else dominant
    return small


class Example(NamedTuple):
    routine: Callable[..., Any]
    operands: list[Any]
    keywords: dict[str, Any]

    def results_on(self, device: str) -> list[NDArray[Any]]:
        """What the call returns on a device, or else leaves in its operands."""
        there = [anyblas.to_device(each, device) for each in self.operands]
        results = self.routine(*there, **self.keywords)
        if results is None:
            results = tuple(there)
        return comparable(self.routine, results if isinstance(results, tuple) else (results,))


def comparable(routine: Callable[..., Any], results: Iterable[Any]) -> list[NDArray[Any]]:
    """A routine's results on the host, without what may differ from device to device."""
    entry = ENTRIES.get(routine.__name__, Entry(""))
    return entry.without_phases(x if x is None else anyblas.to_host(x) for x in results)


def example_of(name: str, sample: Sample, dtype: DType = FLOAT64, seed: int = 0) -> Example:
    random = np.random.default_rng(seed)
    operands = [
        np.asarray(_values(each, random), each.dtype, each.order)
        for each in layouts_of(name, sample, dtype)
    ]
    return Example(getattr(anyblas, name), operands, ENTRIES[name].keywords | sample.keywords)
