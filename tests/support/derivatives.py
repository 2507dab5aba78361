"""Calls of each routine at which to check its derivatives, in each form that matters."""

import inspect
import itertools
from dataclasses import dataclass

import numpy as np
import pytest

import anyblas
from anyblas._dispatch.routine import ROUTINES
from anyblas._tools.catalogue import ENTRIES, Sample
from anyblas._tools.examples import example_of
from tests.support.reference import D, Z

BATCH = (2,)
#: They may refuse, by name.
WITHOUT_DERIVATIVES = "geqrf", "orgqr", "ungqr", "rotg", "rotmg", "gbtrf", "pbtrf"
_CHOICES = {
    "uplo": "LU",
    "side": "LR",
    "trans": "NTC",
    "trans_a": "NTC",
    "trans_b": "CNT",
    "unit_diagonal": (False, True),
}
#: The operands that have no derivative.
_FIXED = {"qr", "tau"}


@dataclass
class Case:
    name: str
    #: Operands and scalars, by name.
    arrays: dict
    flags: dict

    @property
    def moved(self):
        fixed = _FIXED | ({"lu", "factor"} if self.name in ("gbtrs", "pbtrs") else set())
        return [x for x, a in self.arrays.items() if a.dtype.kind in "fc" and x not in fixed]

    def function(self, convert, names=None):
        """The routine's results, as a function of those arrays. By default they are the moved."""
        fixed = {name: convert(x) for name, x in self.arrays.items()}
        routine, names = getattr(anyblas, self.name), self.moved if names is None else names

        def call(*given):
            results = routine(**fixed | dict(zip(names, given, strict=True)), **self.flags)
            return results if isinstance(results, tuple) else (results,)

        return call

    def without_phases(self, results):
        return ENTRIES[self.name].without_phases(results)

    def determined(self, results):
        """What is left of them once the signs or phases of their vectors are taken out."""
        if not ENTRIES[self.name].arbitrary:
            return results
        vectors = [x for x in results if x.ndim == self.arrays["a"].ndim]
        both = [vectors[0] @ vectors[1]] if self.name == "gesvd" else []
        return (*((x * x.conj()).real for x in results), *both)

    def on_host(self):
        return self.function(np.asarray, ())()


def _flag_sets(name, parameters, dtype):
    choices = {flag: [*values] for flag, values in _CHOICES.items() if flag in parameters}
    if name in ("syrk", "syr2k", "herk", "her2k"):
        choices["uplo"].append(None)
        if dtype.kind == "c":
            choices["trans"].remove("T" if name.startswith("he") else "C")
    every = [dict(zip(choices, each, strict=True)) for each in itertools.product(*choices.values())]
    return every if len(every) <= 6 else every[::5]


def _arrays(name, flags, dtype, random):
    """The catalogue's, moved off its round numbers, and with scalars that are arrays."""
    is_square = any(flags.get(x, "N") not in "NL" for x in ("trans", "trans_a", "trans_b", "side"))
    sample = Sample(3, nrhs=3, batch=BATCH) if is_square else Sample(3, 4, 2, batch=BATCH)
    signature, arrays = ROUTINES[name].signature, {}
    operands = example_of(name, sample, dtype).operands
    if name in ("tbsv", "tpsv", "pbsv", "pbtrf", "pbtrs") and flags["uplo"] == "U":
        operands[0] = operands[0][:, ::-1]  # This keeps the large elements diagonal.
    for parameter, x in zip(signature.parameters, operands, strict=False):
        noise = random.uniform(-0.2, 0.2, (2, *x.shape))
        noise[:, ..., 0] *= parameter != "param"  # That is a flag.
        arrays[parameter] = x if x.dtype.kind == "i" else x + noise[0]
        if x.dtype.kind == "c":
            arrays[parameter] += 1j * noise[1]
    for scalar in {"alpha", "beta"} & {*signature.scalars} - arrays.keys():
        is_real = name in ("her", "hpr", "herk") or (name, scalar) == ("her2k", "beta")
        shape = BATCH if scalar == "alpha" else ()
        arrays[scalar] = np.asarray(random.uniform(0.5, 1.5, shape))
        if dtype.kind == "c" and not is_real:
            arrays[scalar] = np.asarray(arrays[scalar] + 0.5j)
    return {x: arrays[x] for x in signature.parameters if x in arrays}


def cases_of(name, dtype):
    """The first has whole batches. In each of the others, one operand is shared by the batch."""
    parameters, random = (
        inspect.signature(getattr(anyblas, name)).parameters,
        np.random.default_rng(0),
    )
    keywords = {x: flag for x, flag in ENTRIES[name].keywords.items() if x not in ("alpha", "beta")}
    signature, flag_sets = ROUTINES[name].signature, _flag_sets(name, parameters, dtype)
    operands = [*signature.operands]
    for turn in range(max(len(flag_sets), len(operands) + 1 if len(operands) > 1 else 1)):
        flags = keywords | flag_sets[turn % len(flag_sets)]
        arrays = _arrays(name, flags, dtype, random)
        shared = [None, *operands][turn % (len(operands) + 1)]
        if len(operands) > 1 and shared in arrays:
            is_ambiguous = shared == signature.rhs
            arrays[shared] = arrays[shared][:1] if is_ambiguous else np.asarray(arrays[shared][0])
        yield Case(name, arrays, flags)
    if signature.rhs:
        flags = keywords | flag_sets[-1]
        arrays = _arrays(name, flags, dtype, random)
        yield Case(name, arrays | {signature.rhs: arrays[signature.rhs][0, :, 0].copy()}, flags)


def over_routines(*, skipped=()):
    return pytest.mark.parametrize(
        ("name", "dtype"),
        [
            pytest.param(name, dtype, id=f"{name}-{dtype}")
            for name, entry in ENTRIES.items()
            for dtype in (D, Z)
            if dtype in entry.types
            and name not in ("swap", *skipped)
            and (name, dtype) != ("ger", Z)
        ],
    )


INDICES = "iamax", "iamin", "imax", "imin"
over_differentiable = over_routines(skipped=WITHOUT_DERIVATIVES + INDICES)
