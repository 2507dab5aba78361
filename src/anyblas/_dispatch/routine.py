"""A routine: a signature, and a function that describes its operation."""

import inspect
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, wraps
from typing import Any

from anyblas._arrays import ABSENT, OPERAND_READERS, READERS, describe_named, read_named
from anyblas._arrays.library import Library
from anyblas._core.errors import MixedTypesError, RecordedError
from anyblas._core.memos import CLEARERS, memo
from anyblas._core.operand import Order
from anyblas._core.operation import Operation
from anyblas._core.tracing import (
    DYNAMO,
    SHARED_FRAMES,
    hidden_from_dynamo,
    is_dynamo_tracing,
    is_dynamo_watching,
)
from anyblas._dispatch.call import Call, Given
from anyblas._dispatch.prepared import PreparedCall, Run
from anyblas._dispatch.signature import Signature

#: Takes a Call and the routine's flags.
Describe = Callable[..., Operation]

#: Each routine's latest call. Loops repeat theirs, and forms are quicker to compare than to hash.
#: Its flags are in a set, since equality alone would take NumPy's float64 for None.
_LATEST: "dict[Routine, tuple[Any, Any, Any]]" = {}
CLEARERS.append(_LATEST.clear)
_NO_CALL = None, (), None
#: The form of an argument that is the same object as the last, as in a call in place.
_REPEATED = object()
#: The first routine of each name, which is the public one. A task names its routine so.
ROUTINES: "dict[str, Routine]" = {}
#: What imports the module that takes over a package's recorded calls. See `_transforms`.
FRAMEWORKS: dict[str, Callable[[], Any]] = {}


class Routine:
    def __init__(
        self, signature: Signature, describe: Describe, *, is_recordable: bool = False
    ) -> None:
        self.signature = signature
        self.describe = describe
        ROUTINES.setdefault(signature.name, self)
        #: Frameworks know only the routines of the array interface that are not transfers.
        self.is_recordable = is_recordable

    def run(self, arguments: Sequence[Any], *flags: Any, readers: Any = OPERAND_READERS) -> Any:
        """`arguments` are in the order of the signature's parameters."""
        if DYNAMO in sys.modules and is_dynamo_watching():
            return self._run_under_dynamo(arguments, flags)
        forms, values, owners = [], [], []
        try:
            last = arguments[-1]
            last_form, value, owner = readers[type(last)](last)
            repeated = _REPEATED, value, owner
            for each in arguments:
                if each is last:
                    form, value, owner = repeated
                else:
                    form, value, owner = ABSENT if each is None else readers[type(each)](each)
                forms.append(form)
                values.append(value)
                owners.append(owner)
            forms[-1] = last_form
            latest_forms, latest_flags, run = _LATEST.get(self, _NO_CALL)
            if forms != latest_forms or flags not in latest_flags:
                run = _prepare(self, flags, *forms)
                _LATEST[self] = forms, {flags}, run
        except RecordedError as error:
            package = error.package
        except Exception:
            self._explain(arguments, flags)
            raise
        else:
            try:
                return run(arguments, values, owners)
            except (
                RecordedError
            ) as error:  # Under some transforms, even a new result has no memory.
                package = error.package
        if readers is READERS or not self.is_recordable:
            self._explain(arguments, flags)
            raise ValueError(f"{self.signature.title}: it is under a transform of {package}")
        results = FRAMEWORKS[package]().run(self, arguments, flags)
        return (
            self.run(arguments, *flags, readers=READERS) if results is NotImplemented else results
        )

    def _run_under_dynamo(self, arguments: Sequence[Any], flags: tuple[Any, ...]) -> Any:
        if self.is_recordable and is_dynamo_tracing():
            framework = FRAMEWORKS["torch"]()
            if framework.is_traceable(arguments):
                return framework.traced(self, arguments, flags)
        return hidden_from_dynamo(self.run)(arguments, *flags)

    def outs(self, out: Any) -> Sequence[Any]:
        """The entries of `out`, for a routine with several results."""
        name, count = self.signature.title, self.signature.results
        if out is None:
            return (None,) * count
        if not isinstance(out, tuple) or len(out) != count:
            given = f"has {len(out)} entries" if isinstance(out, tuple) else "is not a tuple"
            raise TypeError(f"{name}: out {given}, but must be a tuple of {count} arrays or Nones")
        return out

    def amended(self, change: Callable[[Any], Operation]) -> "Routine":
        """A routine with the same arguments, whose operation is changed so."""
        describe = wraps(self.describe)(lambda *given: change(self.describe(*given)))
        return Routine(self.signature, describe)

    @cached_property
    def flag_names(self) -> list[str]:
        """In the order in which `run` takes them, and as the public function names them."""
        _, *flags = inspect.signature(self.describe).parameters.values()
        return [each.name for each in flags if each.kind is not each.KEYWORD_ONLY]

    def infer(
        self, given: Mapping[str, Given], only_order: Order | None = None, **flags: Any
    ) -> tuple[Call, Operation]:
        """Check a call that has no memory. What is not given is None. See `Call.results`."""
        call = Call(self.signature, [*map(given.get, self.signature.parameters)], only_order)
        return call, self.describe(call, *map(flags.__getitem__, self.flag_names))

    def prepare(self, forms: Sequence[Any], flags: Sequence[Any]) -> PreparedCall:
        name, repeats = self.signature.title, set()
        given: list[Given] = []
        libraries: dict[int, Library] = {}
        for slot, form in enumerate(forms):
            if form is _REPEATED:
                repeats.add(slot)
                form = forms[-1]
            if isinstance(form, tuple):
                libraries[slot] = form[0]
                given.append(describe_named(form, f"{name}: {self.signature.parameters[slot]}"))
            else:
                given.append(form)
        only_order = libraries[min(libraries)].ONLY_ORDER if libraries else None
        call = Call(self.signature, given, only_order)
        operation = self.describe(call, *flags)
        return PreparedCall(call, operation, libraries, repeats, lambda x: self.run(x, *flags))

    def _explain(self, arguments: Sequence[Any], flags: Sequence[Any]) -> None:
        """Raise a clearer error where an argument could not be read, or a flag not be cached."""
        forms = [
            read_named(argument, f"{self.signature.title}: {name}")[0]
            for name, argument in zip(self.signature.parameters, arguments, strict=True)
        ]
        if not _is_hashable(flags):
            self.prepare(forms, flags)


SHARED_FRAMES.extend((Routine.run, Routine._run_under_dynamo, Routine.outs))


class Transform(Library):
    """An adapter that is given each call in which one of its arrays is an argument."""

    IS_LAZY = True

    @abstractmethod
    def run(
        self,
        routine: Routine,
        flags: dict[str, Any],
        arguments: Sequence[Any],
        values: list[Any],
        owners: Sequence[Any],
    ) -> Any:
        """The call's results. The last three are by slot, as the arguments were read."""


def _is_hashable(flags: Sequence[Any]) -> bool:
    try:
        hash(flags)
    except TypeError:
        return False
    return True


@memo
def _prepare(routine: Routine, flags: tuple[Any, ...], *forms: Any) -> Run:
    for form in forms:
        if isinstance(form, tuple) and form[0].IS_LAZY:
            return partial(form[0].run, routine, dict(zip(routine.flag_names, flags, strict=True)))
    try:
        run = routine.prepare(forms, flags).runner()
        first = forms[-1] if forms[0] is _REPEATED else forms[0]
        return first[0].watched(run) if isinstance(first, tuple) else run
    except MixedTypesError as error:
        if not (isinstance(forms[0], tuple) and forms[0][0].FRAMEWORK == "torch"):
            raise
        return partial(_run_with_one_type, routine, flags, str(error))


def _run_with_one_type(
    routine: Routine, flags: tuple[Any, ...], complaint: str, arguments: Sequence[Any], *_: Any
) -> Any:
    """Whether autocast is on may change from call to call."""
    if cast := FRAMEWORKS["torch"]().with_one_type(routine, arguments):
        return routine.run(cast, *flags)
    raise TypeError(complaint)


def routine(
    name: str,
    operands: dict[str, int],
    scalars: tuple[str, ...] = (),
    results: int = 1,
    rhs: str | None = None,
    scalar_rank: int = 0,
    *,
    spread: tuple[str, ...] = (),
    title: str = "",
    is_recordable: bool = True,
) -> Callable[[Describe], Routine]:
    """Make a routine of the function that describes its operation. See Signature."""
    signature = Signature(name, operands, scalars, results, rhs, scalar_rank, spread, title)
    return lambda describe: Routine(signature, describe, is_recordable=is_recordable)
