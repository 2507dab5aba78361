"""JAX arrays. JAX does not show its streams, so work on their memory waits before and after.

A routine on a GPU's arrays goes through XLA instead, with no wait. See `_transforms/jax`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from anyblas._arrays.dlpack import DlpackLibrary
from anyblas._arrays.library import Reading
from anyblas._core.errors import RecordedError
from anyblas._devices.device import Accelerator, Stream


def _needs_xla(array: Any) -> bool:
    first, *others = array.devices()
    return bool(others) or first.platform != "cpu"


class TracerError(RecordedError, TypeError):
    pass


class JaxLibrary(DlpackLibrary):
    FRAMEWORK = "jax"
    ONLY_ORDER = "C"

    def reads(self, kind: type) -> bool:
        return issubclass(kind, jax.Array | jax.core.Tracer) or hasattr(kind, "block_until_ready")

    def read(self, array: Any) -> Reading:
        if isinstance(array, jax.core.Tracer):
            raise TracerError("jax", "is a JAX tracer, which has no memory")
        return self.read_capsule(array, array.block_until_ready().__dlpack__())

    def operand_reader(self) -> Callable[[Any], Reading]:
        def read(array: Any) -> Reading:
            if isinstance(array, jax.core.Tracer) or _needs_xla(array):
                raise TracerError("jax", "is worked on by XLA")
            return self.read(array)

        return read

    def why_unwritable(self, flags: int) -> str:
        return "is a JAX array, which is immutable"

    def hand_over(self, result: Any, first: Any) -> Any:
        if hasattr(result, "__cuda_array_interface__"):
            return jnp.from_dlpack(result)
        (device,) = first.devices()
        is_cpu = device.platform == "cpu"  # Otherwise it is a GPU's array in pinned host memory.
        return jax.device_put(result, device if is_cpu else jax.local_devices(backend="cpu")[0])

    def acquire(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        pass  # Reading has waited.

    def release(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        place.finish(stream)


LIBRARY = JaxLibrary()
