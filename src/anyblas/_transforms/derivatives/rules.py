"""The table of rules, and all that they need not do for themselves."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol, TypeAlias

from anyblas._transforms.invocation import Alignment, Invocation

Array: TypeAlias = Any
#: What makes each argument's gradient, if it is wanted. It may have the whole batch's axes.
Gradients: TypeAlias = dict[str, Callable[[], Array]]


class Namespace(Protocol):
    """A framework's array functions: those below, and any that PyTorch and NumPy name alike."""

    #: Whether its own cholesky and eigh take the Hermitian part of their matrix.
    symmetrises: bool

    def __getattr__(self, name: str) -> Any: ...
    def is_complex(self, x: Array) -> bool: ...
    def is_floating(self, x: Array) -> bool: ...
    def astype(self, x: Array, dtype: Any) -> Array: ...
    def indices(self, count: int, like: Array) -> Array: ...


class Point(SimpleNamespace):
    """Where a derivative is taken: the call's arguments and flags by name, and its `results`.

    Each array has `batch_rank` batch axes, and a right-hand side is a matrix.
    """

    xp: Namespace
    name: str
    batch_rank: int
    results: Sequence[Array]

    def flags(self, *names: str) -> dict[str, Any]:
        """Those among these that the routine has."""
        return {name: x for name, x in vars(self).items() if name in names}

    def conj(self, x: Any) -> Any:
        """The conjugate of an array or a number."""
        if not hasattr(x, "shape"):
            return x.conjugate() if isinstance(x, complex) else x
        return self.xp.conj(x) if self.xp.is_complex(x) else x

    def real(self, x: Array) -> Array:
        return self.xp.real(x) if self.xp.is_complex(x) else x

    def times(self, scalar: Any, x: Array) -> Array:
        """Each item of x, times its scalar."""
        if not hasattr(scalar, "shape"):
            return x if scalar == 1 else x * scalar
        return self.xp.astype(x * scalar[(..., *[None] * (x.ndim - scalar.ndim))], x.dtype)

    def inner(self, gradient: Array, x: Array) -> Array:
        """The gradient of a scalar that multiplies each item of x."""
        if x.dtype.itemsize < 4:  # Scalars have the accumulator's precision.
            x = self.xp.astype(x, self.xp.float32)
        terms = gradient * self.conj(x)
        return terms.sum(tuple(range(self.batch_rank, terms.ndim)))


class _Rule(NamedTuple):
    pull: Callable[..., Gradients]
    reads_results: bool
    takes_none: bool


#: What has the derivatives that a routine with this in its name lacks.
_INSTEAD = {"qr": "anyblas.linalg.qr", "gbtr": "gbsv", "pbtr": "pbsv"}
_RULES: dict[str, _Rule] = {}
Pull: TypeAlias = Callable[..., Gradients]


def rule(
    names: str, *, reads_results: bool = False, takes_none: bool = False, **details: Any
) -> Callable[[Pull], Pull]:
    """Makes a function the rule of those routines. It takes a Point, and each floating result's
    gradient. That of an unused result is zeros, or with `takes_none` is None.
    """

    def register(pull: Pull) -> Pull:
        for name in names.split():
            _RULES[name] = _Rule(partial(pull, **details), reads_results, takes_none)
        return pull

    return register


def reads_results(invocation: Invocation) -> bool:
    """Whether they must be kept. Then they cannot be changed in place before the pullback."""
    found = _RULES.get(invocation.name)
    return bool(found and found.reads_results)


def pullback(
    invocation: Invocation,
    arrays: Sequence[Array],
    results: Sequence[Array],
    gradients: Sequence[Array | None],
    wanted: Collection[str],
    xp: Namespace,
) -> list[Array | None]:
    """The gradient of each wanted array, where None stands for zeros.

    `gradients` are those of the floating results. `results` are needed only if the rule reads them.
    """
    found, given = _RULES.get(invocation.name), dict(zip(invocation.names, arrays, strict=True))
    if all(each is None for each in gradients):
        return [None] * len(arrays)
    alignment = Alignment(invocation, [x.ndim for x in arrays])
    aligned = {name: alignment.aligned(name, x) for name, x in given.items()}
    arguments: dict[str, Any] = dict.fromkeys(invocation.routine.signature.parameters)
    for name, flag in invocation.named_flags.items():
        arguments[name] = flag.upper() if isinstance(flag, str) and len(flag) == 1 else flag
    at = Point(**arguments | dict(invocation.numbers) | aligned)
    at.xp, at.name, at.batch_rank = xp, invocation.name, alignment.batch_rank
    at.results = [*map(alignment.widened, results[:1]), *results[1:]]
    gradients = [alignment.widened(gradients[0]), *gradients[1:]]

    makers = {}
    if found:
        if not found.takes_none and any(each is None for each in gradients):
            gradients = _with_zeros(gradients, at)
        makers = found.pull(at, *gradients)
    if missing := [name for name in wanted if name not in makers]:
        advice = next((f". Use {x}" for part, x in _INSTEAD.items() if part in invocation.name), "")
        raise NotImplementedError(
            f"{invocation.name}: it has no derivative by {missing[0]}{advice}"
        )
    return [
        _fitted(makers[name](), aligned[name], x, at) if name in wanted else None
        for name, x in given.items()
    ]


def _with_zeros(gradients: Sequence[Array | None], at: Point) -> list[Array]:
    """A rule that reads no results has gradients that are all of one shape."""
    present = next(each for each in gradients if each is not None)
    likes = [x for x in at.results if at.xp.is_floating(x)] or [present] * len(gradients)
    return [at.xp.zeros_like(x) if g is None else g for g, x in zip(gradients, likes, strict=True)]


def _fitted(gradient: Array | None, aligned: Array, given: Array, at: Point) -> Array | None:
    """The gradient in the argument's own type and shape, summed where that was broadcast."""
    if gradient is None:
        return None
    if not at.xp.is_complex(given):
        gradient = at.real(gradient)
    if gradient.shape != aligned.shape:
        pairs = enumerate(zip(gradient.shape, aligned.shape, strict=True))
        if summed := tuple(axis for axis, (size, own) in pairs if own == 1 and size != 1):
            gradient = gradient.sum(summed, keepdims=True)
    gradient = at.xp.astype(gradient, given.dtype)
    return gradient if aligned is given else gradient.reshape(given.shape)
