"""Inference: the checks through which a routine turns its arguments into operands."""

from collections.abc import Sequence
from typing import TypeAlias

from anyblas._arrays.library import Description
from anyblas._core.errors import DeviceError, MixedTypesError
from anyblas._core.operand import Operand, Order, Scalar, Shape, dense_strides
from anyblas._core.overlap import overlaps_itself
from anyblas._core.records import record
from anyblas._core.types import (
    FLOAT64,
    FLOATING_TYPES,
    INT32,
    SCALAR_TYPES,
    DType,
    Types,
    accumulator_of,
    is_complex,
)
from anyblas._devices.device import HOST, Accelerator, Place
from anyblas._dispatch import numbers
from anyblas._dispatch.signature import Signature

#: What an operand with so many axes of its own is called.
_ITEMS = ("a number or an array", "a vector", "a matrix", "an array of three axes")
#: As many as NumPy can broadcast on the host.
_MOST_BATCH_AXES = 32


#: What inference knows of an argument: an array's description, `float`, `complex` or None.
Given: TypeAlias = Description | type | None


@record
class Array:
    """An array argument, as it was given or as it will be allocated."""

    name: str
    place: Place
    operand: Operand
    unwritable: str | None = None


def _listed(choices: Sequence[object]) -> str:
    *others, last = map(str, choices)
    return f"{', '.join(others)} or {last}" if others else last


class Call:
    """One call's arguments, without their addresses and values.

    The constructor checks what all routines share. Each method checks and returns one argument,
    broadcast to the batch, and records what a call will have to do about it.
    """

    def __init__(
        self, signature: Signature, given: Sequence[Given], only_order: Order | None = None
    ) -> None:
        """`given` follows the parameters. New results have `only_order`, if it is set."""
        self.signature, self._only_order = signature, only_order
        self._given = dict(zip(signature.parameters, given, strict=True))
        self.arrays = {
            name: Array(name, each.place, each.operand.in_slot(slot), each.unwritable)
            for slot, (name, each) in enumerate(self._given.items())
            if isinstance(each, Description)
        }
        #: How many of each array's last axes are not batch axes.
        self.ranks = signature.operands | self._rank_of_rhs()
        for name in signature.spread:
            if name in self.arrays:
                self.ranks[name] = min(self.ranks[name], self.arrays[name].operand.rank)
        self._check_operands_are_arrays()
        operands = [self.arrays[name] for name in signature.operands if name in self.arrays]
        #: The array whose library, device and type the others follow.
        self.first = operands[0]
        self.dtype = self.first.operand.dtype
        #: The type whose accumulator the scalars convert to.
        self.scaled_type = self.dtype
        self._check_places()
        self._check_device_has_types()
        self.batch = self._broadcast(operands)

        self._taken: dict[str, None] = {}
        self.checks: list[numbers.Check] = []
        #: The type in which kernels need each slot's scalars.
        self.scalar_types: dict[int, DType] = {}
        self.written: list[Array] = []
        self.allocated: list[tuple[Array, Order]] = []

    @property
    def results(self) -> list[Operand]:
        """What the routine returns, in order, whether it is given or new."""
        arrays = self.arrays | {each.name: each for each, _ in self.allocated}
        return [arrays[name].operand for name in self.signature.outs]

    def refuse(self, kind: type[Exception], complaint: str) -> Exception:
        return kind(f"{self.signature.title}: {complaint}")

    def has(self, name: str) -> bool:
        return self._given[name] is not None

    def flag(self, name: str, given: object, choices: Sequence[str]) -> str:
        """The choice that was given, in either letter case."""
        if isinstance(given, str):
            for choice in choices:
                if given.lower() == choice.lower():
                    return choice
        kind = ValueError if isinstance(given, str) else TypeError
        raise self.refuse(
            kind, f"{name} is {given!r}, but must be {_listed([*map(repr, choices)])}"
        )

    def require_type(self, allowed: Types = FLOATING_TYPES) -> None:
        if self.dtype not in allowed:
            complaint = f"has type {self.dtype}, but must be {_listed(allowed.names)}"
            raise self.refuse(TypeError, f"{self.first.name} {complaint}")

    def operand(self, name: str, core: Shape | None = None, dtype: DType | None = None) -> Operand:
        """An operand of the call's type or of `dtype`, whose last axes are `core` if given."""
        if not self.has(name):
            raise self.refuse(TypeError, f"{name} is None, but must be an array")
        operand, rank = self.arrays[name].operand, self.ranks[name]
        if operand.dtype != (dtype or self.dtype):
            source = "the result" if dtype else self.first.name
            raise self.refuse(
                MixedTypesError,
                f"{name} has type {operand.dtype}, but must have {dtype or self.dtype}, "
                f"as {source} has. Nothing is promoted",
            )
        self._taken[name] = None
        given = operand.shape[operand.rank - rank :]
        if core is not None and name in self.signature.spread:
            pairs = zip(given[::-1], core[::-1], strict=False)
            if any(size != 1 and size != whole for size, whole in pairs):
                raise self.mismatch(name, f"end in {core}, or broadcast to that,")
            given = core
        if core is not None and given != core:
            raise self.mismatch(name, f"end in {core}")
        return operand.broadcast(self.batch + given)

    def mismatch(self, name: str, need: str) -> Exception:
        """The error for an operand whose shape does not fit those of the operands taken so far."""
        earlier = [f"{x} of shape {self.arrays[x].operand.shape}" for x in self._taken if x != name]
        fit = f" to fit {' and '.join(earlier)}" if earlier else ""
        shape = self.arrays[name].operand.shape
        return self.refuse(ValueError, f"{name} has shape {shape}, but must {need}{fit}")

    def matrix(
        self, name: str, flag_name: str, trans: object, dtype: DType | None = None
    ) -> Operand:
        """op(A), where op is chosen by a flag of N, T or C."""
        flag = self.flag(flag_name, trans, "NTC")
        matrix = self.operand(name, None, dtype)
        matrix = matrix if flag == "N" else matrix.transposed()
        return matrix.conjugate() if flag == "C" else matrix

    def added(
        self,
        name: str,
        core: Shape,
        dtype: DType | None = None,
        *,
        default: int = 0,
        real: bool = False,
    ) -> tuple[Scalar, Operand | None]:
        """beta, and the operand that it scales. With it, beta is required or is `default`."""
        if self.has(name):
            if not (self.has("beta") or default):
                raise self.refuse(TypeError, f"beta is required where {name} is given")
            beta = self.scalar("beta", real=real) if self.has("beta") else default
            return beta, self.operand(name, core, dtype)
        complaint = f"beta must be 0 or None without {name}, since out is never read. Pass {name}"
        if "beta" in self.arrays:
            raise self.refuse(TypeError, complaint)
        if self.has("beta"):
            label = self.signature.title
            self.checks.append(
                numbers.must_be_zero(self.signature.slots["beta"], f"{label}: {complaint}")
            )
        return 0, None

    def scalar(self, name: str, *, real: bool = False) -> Scalar:
        """A number or an array of them, which converts to the accumulator's type."""
        if name in self.arrays:
            return self.scalar_array(name, (), real=real)
        kind = self._given[name]
        if kind is None:
            raise self.refuse(TypeError, f"{name} is None, but must be a number or an array")
        self._check_realness(name, kind is complex, real)
        number, check = numbers.conversion(self.signature, name, self.scaled_type, kind is complex)
        self.checks.append(check)
        return number

    def value(self, name: str) -> Scalar:
        """An operand with one value for each batch item, for which a number may stand."""
        if name in self.arrays:
            self.operand(name)
        return self.scalar(name)

    def scalar_array(self, name: str, core: Shape, *, real: bool = False) -> Operand:
        """An array with `core` scalars for each batch item."""
        if name not in self.arrays:
            raise self.refuse(TypeError, f"{name} must be an array whose shape ends in {core}")
        operand, dtype = self.arrays[name].operand, accumulator_of(self.scaled_type)
        if operand.dtype not in SCALAR_TYPES or (
            dtype == INT32 and operand.dtype.kind not in "biu"
        ):
            complaint = f"{name} has type {operand.dtype}, which does not convert to {dtype}"
            raise self.refuse(TypeError, complaint)
        self._check_realness(name, is_complex(operand.dtype), real)
        if self.arrays[name].place is HOST and numbers.can_overflow(operand.dtype, dtype):
            label = f"{self.signature.title}: {name}"
            self.checks.append(numbers.array_conversion(label, operand, dtype))
        shape, split = self.batch + core, max(0, operand.rank - len(core))
        pairs = zip(operand.shape[:split][::-1], self.batch[::-1], strict=False)
        fits = split <= len(self.batch) and all(size in (1, whole) for size, whole in pairs)
        if not fits or operand.shape[split:] != core:
            raise self.refuse(
                ValueError,
                f"{name} has shape {operand.shape}, but must broadcast to the batch's shape "
                f"{self.batch}" + (f" followed by {core}" if core else ""),
            )
        self.scalar_types[operand.slot], self.ranks[name] = dtype, len(core)
        return operand.broadcast(shape)

    def result(
        self,
        core: Shape,
        dtype: DType | None = None,
        *,
        like: Operand | None = None,
        index: int = 0,
    ) -> Operand:
        """An entry of `out`, or a new array whose order follows `like`."""
        name, shape, dtype = self.signature.outs[index], self.batch + core, dtype or self.dtype
        if not self.has(name):
            return self._allocate(name, shape, dtype, like.order if like else "C")
        if name not in self.arrays:
            raise self.refuse(TypeError, f"{name} is a number, but must be an array")
        operand = self.arrays[name].operand
        if operand.dtype != dtype:
            raise self.refuse(TypeError, f"{name} has type {operand.dtype}, but must have {dtype}")
        return self.overwritten(name, shape)

    def overwritten(self, name: str, shape: Shape) -> Operand:
        """An array argument that the routine writes."""
        array = self.arrays[name]
        if array.operand.shape != shape:
            complaint = f"{name} has shape {array.operand.shape}, but must have {shape}"
            raise self.refuse(ValueError, complaint)
        if array.unwritable:
            raise self.refuse(ValueError, f"{name} {array.unwritable}, but must be writable")
        if overlaps_itself(array.operand):
            raise self.refuse(
                ValueError,
                f"{name} overlaps itself (shape {shape}, byte strides {array.operand.strides}), "
                "but needs separate memory for each element",
            )
        self.written.append(array)
        return array.operand

    def _allocate(self, name: str, shape: Shape, dtype: DType, order: Order) -> Operand:
        order = self._only_order or order
        strides = dense_strides(shape, dtype.itemsize, order)
        operand = Operand(self.signature.slots[name], dtype, shape, strides)
        self.allocated.append((Array(name, self.first.place, operand), order))
        return operand

    def _rank_of_rhs(self) -> dict[str, int]:
        name, ranks = self.signature.rhs, self.signature.operands
        first, core = next(iter(ranks.items()))
        if name not in self.arrays or first not in self.arrays:
            return {}
        if core == 1:  # Several diagonals make up the matrix.
            given = [x for x in ranks if x != name and x in self.arrays]
            first = max(given, key=lambda each: self.arrays[each].operand.rank)
        rhs, matrix = self.arrays[name].operand, self.arrays[first].operand
        if rhs.rank > 1 and rhs.rank == matrix.rank - core + 1:
            raise self.refuse(
                ValueError,
                f"{name} has shape {rhs.shape}, which beside {first} of shape {matrix.shape} "
                f"could be a batch of vectors or of matrices. Write {name}[..., None] or "
                f"{name}[None]",
            )
        return {name: 1} if rhs.rank == 1 else {}

    def _check_operands_are_arrays(self) -> None:
        for position, (name, rank) in enumerate(self.ranks.items()):
            if name in self.arrays and self.arrays[name].operand.rank >= rank:
                continue
            if rank == 0 and self.has(name):
                continue
            need = f"{_ITEMS[rank]}, or a batch of them"
            if name in self.arrays:
                shape = self.arrays[name].operand.shape
                raise self.refuse(ValueError, f"{name} has shape {shape}, but must be {need}")
            if self.has(name) or position == 0 or rank == 0:
                given = "a number" if self.has(name) else "None"
                raise self.refuse(TypeError, f"{name} is {given}, but must be {need}")

    def _check_places(self) -> None:
        first = self.first
        for name, array in self.arrays.items():
            if array.place is first.place or (
                array.place is HOST and name in self.signature.scalars
            ):
                continue
            where = "in another context" if array.place.name == first.place.name else ""
            raise self.refuse(
                ValueError,
                f"{name} is {where or f'on {array.place.name}'}, but must be on the same device as "
                f"{first.name}, which is on {first.place.name}",
            )

    def _broadcast(self, operands: list[Array]) -> Shape:
        batches = {
            each.name: each.operand.shape[: each.operand.rank - self.ranks[each.name]]
            for each in operands
        }
        for name, batch in batches.items():
            if len(batch) > _MOST_BATCH_AXES:
                raise self.refuse(
                    ValueError,
                    f"{name} has {len(batch)} batch axes, but may have at most {_MOST_BATCH_AXES}. "
                    "Merge some with reshape",
                )
        # Under torch.compile a size is a symbol, which can be compared but not hashed or converted.
        whole, *others = sorted(batches.values(), key=len, reverse=True)
        for other in others:
            if other == whole:
                continue
            pairs = [*zip(whole, (1,) * (len(whole) - len(other)) + other, strict=True)]
            if any(own != 1 and size != 1 and own != size for size, own in pairs):
                shapes = ", ".join(f"{name} {batch}" for name, batch in batches.items())
                raise self.refuse(ValueError, f"the batch shapes must broadcast, but are {shapes}")
            whole = tuple(own if size == 1 else size for size, own in pairs)
        return whole

    def _check_realness(self, name: str, given_complex: bool, real: bool) -> None:
        if given_complex and (real or not is_complex(self.dtype)):
            reason = "" if real else f" for {self.dtype} operands"
            raise self.refuse(TypeError, f"{name} is complex, but must be real{reason}")

    def _check_device_has_types(self) -> None:
        place = self.first.place
        if not isinstance(place, Accelerator) or place.target.has_type(FLOAT64):
            return
        for each in self.arrays.values():
            if each.place is place and not place.target.has_type(dtype := each.operand.dtype):
                complaint = f"{place.name} has no {dtype}. Use single precision, or another device"
                raise self.refuse(DeviceError, complaint)
