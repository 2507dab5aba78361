"""A routine: a signature, and a function that describes its operation."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from anyblas._arrays import ABSENT, READERS, read_named
from anyblas._core.operations import Operation
from anyblas._dispatch.call import Call
from anyblas._dispatch.prepared import PreparedCall
from anyblas._dispatch.signature import Signature

#: Takes a Call and the routine's flags.
Describe = Callable[..., Operation]

_PREPARED_CALLS = 4096
#: Each routine's latest call. Loops repeat theirs, and forms are quicker to compare than to hash.
#: Its flags are in a set, since equality alone would take NumPy's float64 for None.
_LATEST: "dict[Routine, tuple[Any, Any, Any]]" = {}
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
        return Routine(self.signature, lambda *given: change(self.describe(*given)))

    def prepare(self, forms: Sequence[Any], flags: Sequence[Any]) -> PreparedCall:
        repeats = {slot for slot, form in enumerate(forms) if form is _REPEATED}
        call = Call(self.signature, [forms[-1] if x is _REPEATED else x for x in forms])
        operation = self.describe(call, *flags)
        return PreparedCall(call, operation, repeats, lambda arguments: self.run(arguments, *flags))

    def _explain(self, arguments: Sequence[Any], flags: Sequence[Any]) -> None:
        """Raise a clearer error where an argument could not be read, or a flag not be cached."""
        forms = [
            read_named(argument, f"{self.signature.name}: {name}")[0]
            for name, argument in zip(self.signature.parameters, arguments, strict=True)
        ]
        if not _is_hashable(flags):
            self.prepare(forms, flags)


def _is_hashable(flags: Sequence[Any]) -> bool:
    try:
        hash(flags)
    except TypeError:
        return False
    return True


@lru_cache(maxsize=_PREPARED_CALLS)
def _prepare(routine: Routine, flags: tuple[Any, ...], *forms: Any) -> Callable[..., Any]:
    if any(isinstance(form, tuple) and form[0].IS_LAZY for form in forms):
        return partial(import_module("anyblas._lazy").run, routine, flags)
    return routine.prepare(forms, flags).run


def routine(
    name: str,
    operands: dict[str, int],
    scalars: tuple[str, ...] = (),
    results: int = 1,
    sides: str | None = None,
) -> Callable[[Describe], Routine]:
    """Make a routine of the function that describes its operation. See Signature."""
    return lambda describe: Routine(Signature(name, operands, scalars, results, sides), describe)


def forget_prepared_calls() -> None:
    _prepare.cache_clear()
    _LATEST.clear()


# A forked child must meet the check that a device makes when it is looked up.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_prepared_calls)
