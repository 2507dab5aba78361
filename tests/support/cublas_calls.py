"""A valid call of any of cuBLAS's routines, made from its name and its parameters' names."""

import inspect
import re
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import get_lapack_funcs

from anyblas import cublas
from anyblas.cublas import legacy
from tests.support.classic import UNUSED, Problem, assert_near
from tests.support.reference import B, C, D, H, S, Z, accumulator, exact, op, real

INT8, INT32, BYTE = map(np.dtype, ("i1", "i4", "u1"))
CODES = {S: 0, D: 1, H: 2, INT8: 3, C: 4, Z: 5, INT32: 10, B: 14}
COMPLEX_INT8 = 7
ITEMS = 3
_ALL = sorted(name for name, x in vars(cublas).items() if hasattr(x, "body") and "_v2" not in name)
ROUTINES = [name for name in _ALL if not name.endswith("_64")]
ROUTINES_64 = [name for name in _ALL if name.endswith("_64")]
#: The factors' type, the result's and the computeType, in its old form or its new.
PRODUCTS = [
    *[(H, H, 64), (H, H, 68), (B, B, 68), (H, S, 0), (B, S, 69), (S, S, 77), (C, C, 4), (D, D, 70)],
    *[(Z, Z, 5), (INT8, INT32, 72), (INT8, S, 68), (COMPLEX_INT8, C, 68)],
]
FLAGS = {"trans": "NTC", "transb": "NTC", "uplo": "LU", "diag": "NU", "side": "LR"}
SYNONYMS = {"transa": "trans", "mode": "side", "c": "cos", "s": "sin"}


@dataclass
class Call:
    """Arguments by name, on the host. A list is an array of pointers."""

    arguments: dict
    #: What arrays hold afterwards, if not what they held before. NaN is for what may be anything.
    expected: dict = field(default_factory=dict)
    returned: object = None
    #: The type of each argument that follows the pointer mode.
    by_mode: dict = field(default_factory=dict)
    #: Whether it has no form with its scalars on the device.
    stays_on_host: bool = False

    def check(self, function, handle, kit, *, on_device=False):
        """Make the call with the kit's arrays, and check all that it returns and leaves."""
        placed, returned = self.placed(kit, on_device=on_device), self.returned
        value = function(*[handle] * (handle is not None), **placed)
        if on_device and "result" in self.by_mode:
            value = kit.download(placed["result"])[0]
        if returned is not None:
            assert_near(value, returned, self.by_mode.get("result", INT32))
        for name, before in self.arguments.items():
            if isinstance(before, np.ndarray | list):
                items = placed[name] if isinstance(before, list) else [placed[name]]
                found = np.array([kit.download(each) for each in items]).reshape(np.shape(before))
                expected = exact(np.asarray(self.expected.get(name, before)))
                assert_near(
                    found, np.where(np.isnan(expected), exact(found), expected), found.dtype
                )

    def placed(self, kit, *, on_device=False):
        def place(name, value):
            if name in self.by_mode and not on_device:
                return value.copy() if isinstance(value, np.ndarray) else value
            if name in self.by_mode and not isinstance(value, np.ndarray):
                value = np.array([UNUSED if value is None else value], self.by_mode[name])
            if isinstance(value, list):
                return [kit.upload(each) for each in value]
            return kit.upload(value) if isinstance(value, np.ndarray) else value

        return {name: place(name, value) for name, value in self.arguments.items()}


def type_of(name):
    letters = name.removeprefix("cublas")
    letter = letters[1] if re.match("I[sdcz]|Sc(nrm2|asum)|Dz", letters) else letters[0]
    return {"T": B, "H": H, "S": S, "D": D, "C": C, "Z": Z}.get(letter.upper())


def call_of(name, seed, *, like=None):
    function = getattr(cublas, name)
    family, dtype = function.body.__name__, type_of(name)
    if "Grouped" in family:
        return _grouped(family, dtype, seed)
    if family in ("RotgEx", "RotmgEx"):
        return _typed_rotation(family, seed, inspect.signature(function).parameters)
    parameters = [x for x in inspect.signature(like or function).parameters if x != "handle"]
    for pattern, make in (("rotm?g", _rotation), ("Uint8", _bytes), ("get|mat|geq|gel", _solver)):
        if re.match(pattern, family):
            call = make(family, dtype, seed)
            call.arguments = {key: call.arguments[key] for key in parameters}
            return call
    call = _classic(family, dtype, seed, parameters)
    if name.endswith("_64") and call.by_mode.get("result") == INT32:
        call.by_mode["result"] = np.dtype(np.int64)
    return call


def legacy_call_of(name, seed):
    """The same for the handle-less function, with letters of either case for flags."""
    call = call_of(name, seed, like=getattr(legacy, name))
    for key, value in call.arguments.items():
        if letters := FLAGS.get(SYNONYMS.get(key, key)):
            call.arguments[key] = letters[value] if seed else letters[value].lower()
    if name in ("cublasCrotg", "cublasZrotg"):
        call.arguments["b"] = call.arguments["b"].item()
    if call.returned is not None:
        call.by_mode["result"] = call_of(name, seed).by_mode["result"]
    return call


def _types_of(family, dtype, seed):
    """The routine without its suffixes, the factors' type, the result's, and the computeType."""
    plain = re.sub("3m|Strided|Batched|Ex", "", family)
    if plain.startswith("wide_"):
        return plain.removeprefix("wide_"), dtype, S, None
    if not family.endswith("Ex"):
        return plain, dtype, dtype, None
    if plain == "Gemm":
        return "gemm", *PRODUCTS[seed % len(PRODUCTS)]
    if plain == "Sgemm":
        return "gemm", *[(H, H), (H, S), (S, S), (INT8, S), (B, B)][seed % 5], None
    if plain[0] == "C" and plain != "Copy":
        return plain[1:], [C, COMPLEX_INT8][seed % 2], C, None
    dtype = [H, S, B, D][seed % 4] if plain == "Rotm" else [H, S, C, Z, B, D][seed % 6]
    return plain.lower(), dtype, dtype, None


def _padded(memory):
    return np.pad(memory, (0, -len(memory) % 16))


def _classic(family, dtype, seed, parameters):
    plain, stored, result_type, compute = _types_of(family, dtype, seed)
    plain = "trmm_apart" if plain == "trmm" and "C" in parameters else plain
    dtype = C if stored is COMPLEX_INT8 else stored
    problems = [
        Problem(plain, dtype, seed, item, result_type=result_type)
        for item in range(ITEMS if "Batched" in family else 1)
    ]
    first, call = problems[0], Call({})
    is_half = compute == 64 or (dtype == H and plain == "gemm" and not family.endswith("Ex"))
    scalar_type = H if is_half else dtype if family.startswith("Rot") else accumulator(result_type)

    made = {"nrm2": real(dtype), "asum": real(accumulator(dtype))}.get(plain, dtype)

    for name in parameters:
        key = SYNONYMS.get(name, name)
        operand = {"AP": "ap" if "ap" in first.operands else "a"}.get(name, name[0].lower())
        if re.fullmatch("[ABCxy](array)?|AP", name):
            memories = [each.operands[operand].memory for each in problems]
            after = [each.expected[operand] for each in problems]
            if stored is COMPLEX_INT8 and operand != "c":
                memories = after = [each.view(S).astype(INT8) for each in memories]
            if "Strided" in family:  # NVIDIA's products of bytes need aligned items.
                memories, after = ([_padded(x) for x in each] for each in (memories, after))
            is_list = "Batched" in family and "Strided" not in family
            value = memories if is_list else np.concatenate(memories)
            call.expected[name] = after if is_list else np.concatenate(after)
        elif match := re.fullmatch("(ld|inc|stride)(.)", name):
            each = first.operands[match[2].lower()]
            value = len(_padded(each.memory)) if match[1] == "stride" else each.step
        elif key in FLAGS:
            value = FLAGS[key].index(getattr(first, key))
        elif name == "result":
            is_index = plain.startswith("i")
            value, call.by_mode[name] = None, INT32 if is_index else made
            call.returned = first.result + is_index
        elif name.lower().endswith("type"):
            summed = real(accumulator(dtype)) if plain == "nrm2" else accumulator(dtype)
            value = {
                **dict.fromkeys(("Atype", "Btype", "xType", "yType"), CODES.get(stored, stored)),
                **dict.fromkeys(("executionType", "executiontype", "alphaType"), CODES[summed]),
                "resultType": CODES[made],
                **dict.fromkeys(("csType", "paramType"), CODES[dtype]),
                "Ctype": CODES[result_type],
                "computeType": compute,
            }[name]
        else:
            value = {"batchCount": ITEMS, "algo": -1}.get(name) or getattr(first, key)
            if key in ("alpha", "beta", "cos", "sin", "param"):
                is_whole = np.iscomplexobj(value) or family == "RotEx"
                call.by_mode[name] = scalar_type if is_whole else real(scalar_type)
                value = value.astype(dtype) if family == "RotmEx" else value
        call.arguments[name] = value
    return call


def _rotation(family, dtype, seed):
    def cells(**values):
        return {name: np.array(x, dtype).reshape(-1) for name, x in values.items()}

    if family == "rotmg":
        arguments = cells(d1=1, d2=1, x1=2, y1=1, param=[UNUSED] * 5)
        expected = {"d1": [0.8], "d2": [0.8], "x1": [2.5], "param": [0, UNUSED, -0.5, 0.5, UNUSED]}
    else:
        a, b, r, z, c, s = [
            *[(3, 4, 5, 5 / 3, 0.6, 0.8), (-4, 3, -5, -0.6, 0.8, -0.6), (2, 0, 2, 0, 1, 0)],
            *[(3j, 4, 5j, 4, 0.6, 0.8j), (4, 3j, 5, 3j, 0.8, -0.6j), (0, 2j, 2j, 2j, 0, 1)],
        ][seed % 3 + 3 * (dtype.kind == "c")]
        arguments = cells(a=a, b=b, s=UNUSED) | {"c": np.full(1, UNUSED, real(dtype))}
        expected = {"a": [r], "b": [z], "c": [c], "s": [s]}
    return Call(arguments, expected, by_mode=dict.fromkeys(arguments))


def _typed_rotation(family, seed, parameters):
    dtype = [S, D][seed % 2] if family == "RotmgEx" else [S, D, C, Z][seed % 4]
    call = _rotation(family.removesuffix("Ex").lower(), dtype, seed)
    call.arguments = {key: call.arguments.get(key, CODES[dtype]) for key in [*parameters][1:]}
    return call


def _grouped(family, dtype, seed):
    """Two groups, each of which is a call of the batched routine."""
    name = (
        "cublasGemmBatchedEx" if family.endswith("Ex") else f"cublas{'SD'[dtype == D]}gemmBatched"
    )
    chosen = [1, 2, 7][seed % 3]  # These are among PRODUCTS.
    groups = [call_of(name, chosen + len(PRODUCTS) * (seed + each)) for each in (0, 1)]
    call, first = Call({}, stays_on_host=True), groups[0].arguments
    for key in [
        *inspect.signature(getattr(cublas, name.replace("Batched", "GroupedBatched"))).parameters
    ][1:]:
        if key in ("Aarray", "Barray", "Carray"):
            arrays = [x for each in groups for x in each.arguments[key]]
            after = [exact(x) for each in groups for x in each.expected[key]]
            size = max(map(len, arrays))
            call.arguments[key] = [np.pad(x, (0, size - len(x))) for x in arrays]
            call.expected[key] = [np.pad(x, (0, size - len(x))) for x in after]
        elif key.endswith("_array"):
            call.arguments[key] = tuple(x.arguments[key.removesuffix("_array")] for x in groups)
        else:
            call.arguments[key] = {"group_count": 2, "group_size": (ITEMS,) * 2, **first}[key]
    return call


def _bytes(family, dtype, seed):
    random, (m, n, k), leading = np.random.default_rng(seed), (5, 7, 12), 16
    transposes = [seed >> bit & 1 for bit in range(3)]
    a, b, c = random.integers(0, 256, (3, leading, leading), BYTE)
    left, right = (x if t else x.T for x, t in zip((a, b), transposes, strict=False))
    sums = (left[:m, :k].astype(int) - 100) @ (right[:k, :n].astype(int) - 130)
    after = c.copy()
    (after if transposes[2] else after.T)[:m, :n] = np.floor((sums + 9000) * 3 / 512 + 0.5).clip(
        0, 255
    )
    arguments = dict(zip(("transa", "transb", "transc"), transposes, strict=True))
    arguments |= {"m": m, "n": n, "k": k, "A": a, "B": b, "C": c, "A_bias": 100, "B_bias": 130}
    arguments |= {"C_bias": 9000, "C_mult": 3, "C_shift": 9}
    return Call(arguments | dict.fromkeys(("lda", "ldb", "ldc"), leading), {"C": after})


def _solver(family, dtype, seed):
    random, n, sides, leading = np.random.default_rng(seed), 6, 2, 11
    m = 9 if family in ("geqrfBatched", "gelsBatched") else n

    def normal(*shape):
        real, imaginary = random.standard_normal((2, ITEMS, *shape))
        return (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)

    def laid(matrices, fill=UNUSED):
        memory = np.full((ITEMS, matrices.shape[-1], leading), fill, matrices.dtype)
        memory.mT[:, : matrices.shape[-2]] = matrices
        return list(memory)

    def each(name):
        (routine,) = get_lapack_funcs((name,), (exact(a),))
        return [np.array(x) for x in zip(*(routine(x)[:2] for x in exact(a)), strict=True)]

    swaps = seed % 2 == 0 or family == "matinvBatched"
    a, b = (normal(m, n) / 16 + np.eye(m, n)).astype(dtype), normal(m, sides)
    a = a[:, ::-1] if swaps and m == n else a
    (lu, pivots), trans = each("getrf"), seed % 3 * (family == "getrsBatched")
    pivots, info = (pivots + 1).astype(INT32), np.full(ITEMS, UNUSED, INT32)
    stored = laid(lu.astype(dtype) if family in ("getriBatched", "getrsBatched") else a)
    arguments = {"trans": trans, "m": m, "n": n, "nrhs": sides, "batchSize": ITEMS, "info": info}
    arguments |= dict.fromkeys(("lda", "ldb", "ldc", "lda_inv"), leading)
    arguments |= dict.fromkeys(("A", "Aarray"), stored) | {"devInfoArray": info}
    arguments |= dict.fromkeys(("P", "devIpiv"), pivots if swaps else None)
    arguments |= dict.fromkeys(("C", "Ainv"), laid(normal(n, n))) | {"TauArray": list(normal(n))}
    arguments |= dict.fromkeys(("Barray", "Carray"), laid(b))
    call = Call(arguments, dict.fromkeys(("info", "devInfoArray"), np.zeros(ITEMS)))
    if family == "getrfBatched":
        arguments["P"] = np.zeros_like(pivots) if swaps else None
        call.expected |= {"A": laid(lu), "P": pivots}
    elif family in ("getriBatched", "matinvBatched"):
        call.expected |= dict.fromkeys(("C", "Ainv"), laid(np.linalg.inv(exact(a))))
    else:
        arguments["info"], call.returned = None, 0
        x = np.linalg.pinv(op(exact(a), "NTC"[trans])) @ b
        rest = np.full((ITEMS, m - n, sides), np.nan)
        call.expected |= {"Barray": laid(x), "Carray": laid(np.concatenate([x, rest], axis=1))}
        if family != "getrsBatched":
            qr, taus = each("geqrf")
            call.expected |= {"Aarray": laid(qr), "TauArray": taus}
    return call
