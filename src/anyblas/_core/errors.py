"""The errors that anyblas defines. Bad arguments raise plain ValueError and TypeError."""


class DeviceError(RuntimeError):
    """A device is missing or has failed. The message says what to install or do."""

    __module__ = "anyblas"


class DeviceMemoryError(DeviceError, MemoryError):
    """A device is out of memory. It still works."""


class DeviceAbsentError(DeviceError):
    """There is no device of a kind: no package, no driver or no hardware. Nothing is broken."""


class GroupTooLargeError(DeviceError):
    """A compiled kernel takes smaller work-groups than it was planned for."""

    def __init__(self, message: str, limit: int) -> None:
        super().__init__(message)
        self.limit = limit


class TemporaryTooLargeError(DeviceMemoryError):
    """A plan needs a temporary that is larger than any allocation of the device."""


class RecordedError(ValueError):
    """An array is more than its memory, since a framework records what is done to it.

    A routine then hands the call to that framework. Anything else refuses it with this text.
    """

    def __init__(self, package: str, reason: str) -> None:
        super().__init__(reason)
        self.package = package


class MixedTypesError(TypeError):
    """Operands differ in type."""
