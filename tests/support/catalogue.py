"""A valid call of each routine of the array interface, at any order and for any batch."""

import numpy as np

import anyblas
from tests.support.reference import D, H, accumulator, real

#: A letter for each operand, as `_operand` reads them, and the keywords.
_LOWER, _ADDS = {"uplo": "L"}, {"alpha": 2, "beta": -1}
_CALLS = {
    "copy nrm2 asum sum iamax iamin imax imin": ("v", {}),
    "axpy": ("vv", _ADDS),
    "scal": ("vs", {}),
    "dot dotu dotc swap": ("vv", {}),
    "rot": ("vvrs", {}),
    "rotm": ("vvh", {}),
    "rotg": ("nn", {}),
    "rotmg": ("nnnn", {}),
    "gemv": ("mvv", _ADDS),
    "gbmv": ("bvv", _ADDS | {"kl": 1, "ku": 1}),
    "symv hemv": ("mvv", _ADDS | _LOWER),
    "sbmv hbmv": ("bvv", _ADDS | _LOWER),
    "spmv hpmv": ("pvv", _ADDS | _LOWER),
    "trmv trsv": ("mv", _LOWER),
    "tbmv tbsv": ("bv", _LOWER),
    "tpmv tpsv": ("pv", _LOWER),
    "ger geru gerc": ("vvm", {"alpha": 2}),
    "syr her": ("vm", _LOWER),
    "spr hpr": ("vp", _LOWER),
    "syr2 her2": ("vvm", _LOWER),
    "spr2 hpr2": ("vvp", _LOWER),
    "gemm": ("mmm", _ADDS),
    "gemmt symm hemm syr2k her2k": ("mmm", _ADDS | _LOWER),
    "syrk herk": ("mm", _ADDS),
    "trmm trsm potrs": ("mx", _LOWER),
    "geam": ("mm", _ADDS | {"trans_a": "T"}),
    "dgmm": ("mv", {}),
    "tpttr": ("p", _LOWER),
    "trttp potrf": ("m", _LOWER),
    "im2col": ("i", {"kernel_size": 2, "padding": 1}),
    "getrf matinv geqrf": ("m", {}),
    "getrs": ("mPx", {}),
    "getri": ("mP", {}),
    "gesv gels": ("mx", {}),
}
CALLS = {name: call for names, call in _CALLS.items() for name in names.split()}
#: Between them, these reach each family of kernels.
_FAMILIES = (
    "axpy rot rotg dot nrm2 iamax gemv symv gbmv trsv syr2 geam trttp im2col "
    "gemm symm syrk trsm gesv potrf gels"
)
FAMILIES = _FAMILIES.split()


def _operand(letter, dtype, batch, n, random):
    """Matrices are dominated by a positive diagonal, so that every solve is well conditioned."""

    def small(*core):
        return random.integers(-1, 2, batch + core)

    if letter == "P":
        return random.integers(np.arange(n), n, (*batch, n)).astype(np.int32)
    if letter in "srh":
        scalars = small(5) * [0, 1, 1, 1, 1] - [1, 0, 0, 0, 0] if letter == "h" else small() + 2
        return np.asarray(
            scalars, accumulator(dtype) if letter == "s" else real(accumulator(dtype))
        )
    diagonal = 2 * np.eye(n)
    values = {
        "n": lambda: small() + 2,
        "v": lambda: small(n),
        "x": lambda: small(n, 2),
        "i": lambda: small(2, n, 3),
        "m": lambda: small(n, n) / max(n, 1) + diagonal,
        "b": lambda: small(3, n) / 4 + [[2], [0], [0]],
        "p": lambda: small(n * (n + 1) // 2) / max(n, 1) + diagonal[np.triu_indices(n)],
    }
    return np.asarray(values[letter](), dtype)


def call_of(name, dtype=D, batch=(), order=5, seed=0):
    """The routine, its operands and its keywords."""
    (letters, options), random = CALLS[name], np.random.default_rng(seed)
    operands = [_operand(letter, dtype, batch, order, random) for letter in letters]
    return getattr(anyblas, name), operands, dict(options)


def as_tuple(results):
    return results if isinstance(results, tuple) else () if results is None else (results,)


def results_on(device, routine, operands, options):
    """What the call returns on a device, or else leaves in its operands, as NumPy arrays."""
    there = [anyblas.to_device(each, device) for each in operands]
    return [anyblas.to_host(each) for each in as_tuple(routine(*there, **options)) or there]


def assert_as_on_host(results, call):
    for found, expected in zip(results, results_on("host", *call), strict=True):
        tolerance = 2e-3 if expected.dtype == H else 1e-4
        found = anyblas.to_host(found)
        np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=call[0].__name__)
