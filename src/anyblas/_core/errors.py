"""The errors that anyblas defines. Bad arguments raise plain ValueError and TypeError."""


class DeviceError(RuntimeError):
    """A device is missing or has failed. The message says what to install or do."""

    __module__ = "anyblas"


class DeviceMemoryError(DeviceError, MemoryError):
    """A device is out of memory. It still works."""
