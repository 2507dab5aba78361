"""A routine: a signature, and a function that describes its operation."""

import inspect
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, wraps
from typing import Any

from anyblas._arrays import ABSENT, READERS, describe_named, read_named
from anyblas._arrays.library import Library
from anyblas._core.memos import CLEARERS, memo
from anyblas._core.operation import Operation
from anyblas._core.tracing import DYNAMO, hidden_from_dynamo, is_dynamo_watching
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


class Routine:
    def __init__(self, signature: Signature, describe: Describe) -> None:
        self.signature = signature
        self.describe = describe
        ROUTINES.setdefault(signature.name, self)

    def run(self, arguments: Sequence[Any], *flags: Any) -> Any:
        """`arguments` are in the order of the signature's parameters."""
        if DYNAMO in sys.modules and is_dynamo_watching():  # `untraced`, without its extra call.
            return hidden_from_dynamo(self.run)(arguments, *flags)
        forms, values, owners = [], [], []
        try:
            last = arguments[-1]
            last_form, value, owner = READERS[type(last)](last)
            repeated = _REPEATED, value, owner
            for each in arguments:
                if each is last:
                    form, value, owner = repeated
                else:
                    form, value, owner = ABSENT if each is None else READERS[type(each)](each)
                forms.append(form)
                values.append(value)
                owners.append(owner)
            forms[-1] = last_form
            latest_forms, latest_flags, run = _LATEST.get(self, _NO_CALL)
            if forms != latest_forms or flags not in latest_flags:
                run = _prepare(self, flags, *forms)
                _LATEST[self] = forms, {flags}, run
        except Exception:
            self._explain(arguments, flags)
            raise
        return run(arguments, values, owners)

    def outs(self, out: Any) -> Sequence[Any]:
        """The entries of `out`, for a routine with several results."""
        name, count = self.signature.name, self.signature.results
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

    def infer(self, given: Mapping[str, Given], **flags: Any) -> tuple[Call, Operation]:
        """Check a call that has no memory. What is not given is None. See `Call.results`."""
        call = Call(self.signature, [*map(given.get, self.signature.parameters)])
        return call, self.describe(call, *map(flags.__getitem__, self.flag_names))

    def prepare(self, forms: Sequence[Any], flags: Sequence[Any]) -> PreparedCall:
        name, repeats = self.signature.name, set()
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
            read_named(argument, f"{self.signature.name}: {name}")[0]
            for name, argument in zip(self.signature.parameters, arguments, strict=True)
        ]
        if not _is_hashable(flags):
            self.prepare(forms, flags)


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
    return routine.prepare(forms, flags).runner()


def routine(
    name: str,
    operands: dict[str, int],
    scalars: tuple[str, ...] = (),
    results: int = 1,
    rhs: str | None = None,
) -> Callable[[Describe], Routine]:
    """Make a routine of the function that describes its operation. See Signature."""
    return lambda describe: Routine(Signature(name, operands, scalars, results, rhs), describe)
