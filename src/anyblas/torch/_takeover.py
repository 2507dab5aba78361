"""Puts the stand-ins in place of PyTorch's kernels, and counts what becomes of each call."""

import threading
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import torch

from anyblas._core.errors import DeviceError
from anyblas._core.tracing import untraced
from anyblas.torch import _products, _solvers  # noqa: F401
from anyblas.torch._offers import STAND_INS, DeclinedError, Offer, StandIn


class Settings(NamedTuple):
    #: The type of device. Only tests and the benchmark take over the CPU's kernels.
    device: str
    products: bool
    force: bool

    def offers(self, stand_in: StandIn) -> bool:
        is_built = self.device == "cpu" or torch.version.cuda is not None
        return is_built and (self.products or not stand_in.needs_products)


_OLDEST = "2.11"
#: Those in effect. Where several offer a call, the last decides.
_ACTIVE: "tuple[Acceleration, ...]" = ()
#: What holds each operator's kernels in place, on each type of device.
_LIBRARIES: dict[tuple[StandIn, str], Any] = {}
_LOCK = threading.Lock()
#: Those that could not open the device or compile. To try again could take seconds at each call.
_FAILED: set[StandIn] = set()
_AFTER_A_FAILURE = "anyblas has failed on this device"


class Acceleration:
    """What `accelerate` returns. Several may be in effect at once, and be undone in any order."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._offered = frozenset(filter(settings.offers, STAND_INS))
        if self._offered and torch.__version__ < f"{_OLDEST}.dev0":
            raise RuntimeError(f"accelerate needs PyTorch {_OLDEST}, not {torch.__version__}")
        #: By function, and by the reason for leaving it to PyTorch, which is "" for calls taken.
        self._calls: Counter[tuple[str, str]] = Counter()
        with _LOCK:
            _activate(*_ACTIVE, self)

    def undo(self) -> None:
        """Give PyTorch its kernels back. No other thread may be within one of them."""
        with _LOCK:
            _activate(*(each for each in _ACTIVE if each is not self))

    def report(self) -> str:
        """A table of the calls that were taken while it was in effect, and why others were not."""
        if not self._offered:
            return "anyblas took no calls, since this PyTorch is not built for CUDA."
        calls = sorted(self._calls.copy().items())
        taken = sum(count for (_, reason), count in calls if not reason)
        lines = [
            f"{count:>8,}  {name:<20}{f'left to PyTorch: {reason}' if reason else 'taken'}"
            for (name, reason), count in calls
        ]
        total = sum(count for _, count in calls)
        return "\n".join([f"anyblas took {taken:,} of {total:,} calls.", *lines])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()


def _activate(*active: Acceleration) -> None:
    global _ACTIVE
    _ACTIVE = active
    _FAILED.clear()
    wanted = {(stand_in, each._settings.device) for each in active for stand_in in each._offered}
    for unwanted in _LIBRARIES.keys() - wanted:
        _LIBRARIES.pop(unwanted)._destroy()
    for stand_in, device in wanted - _LIBRARIES.keys():
        library = _LIBRARIES[stand_in, device] = torch.library.Library("aten", "IMPL")
        for overload in stand_in.overloads:
            kernel = _kernel(stand_in, overload, device)
            with warnings.catch_warnings(action="ignore"):  # It warns that a kernel is replaced.
                library.impl(overload, kernel, device.upper(), with_keyset=True)


def _kernel(stand_in: StandIn, overload: Any, device: str) -> Callable[..., Any]:
    original = torch.library.get_kernel(overload, device.upper())
    out_names = [each.name for each in overload._schema.arguments if each.is_out]

    def kernel(keys: Any, *given: Any, **named: Any) -> Any:
        active = [x for x in _ACTIVE if x._settings.device == device and stand_in in x._offered]
        if not active:
            return original.call_boxed(keys, *given, **named)
        flags = named.copy()
        offer = Offer(stand_in, [*map(flags.pop, out_names)], active[-1]._settings.force)
        results, reason = _attempt(offer, given, flags)
        with _LOCK:
            for each in active:
                each._calls[stand_in.name, reason] += 1
        if reason:
            return original.call_boxed(keys, *given, **named)
        if offer.check_errors:
            offer.check_errors()
        return results

    return untraced(kernel)


def _attempt(offer: Offer, given: tuple[Any, ...], flags: dict[str, Any]) -> tuple[Any, str]:
    """The results, or else the reason for having none."""
    if _FAILED and offer.stand_in in _FAILED:
        return None, _AFTER_A_FAILURE
    # PyTorch differentiates the operator itself, so the routines must see only memory.
    modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    _set_grad_modes(False, False)
    try:
        return offer.stand_in.function(offer, *given, **flags), ""
    except DeclinedError as error:
        return None, str(error)
    except (ValueError, TypeError):  # A routine refuses before it writes. PyTorch will say why.
        return None, "anyblas refuses its arguments"
    except DeviceError as error:
        if isinstance(error.__cause__, torch.OutOfMemoryError):
            return None, "there is no memory for anyblas's workspace"
        if offer.force:
            raise
        warnings.warn(f"anyblas leaves {offer.stand_in.name} to PyTorch: {error}", stacklevel=1)
        _FAILED.add(offer.stand_in)
        return None, _AFTER_A_FAILURE
    finally:
        _set_grad_modes(*modes)


def _set_grad_modes(reverse: bool, forward: bool) -> None:
    torch._C._set_grad_enabled(reverse)
    torch._C._set_fwd_grad_enabled(forward)
