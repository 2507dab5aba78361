"""The CUDA runtime's streams, for ports. They are on the device that `cublasCreate` defaults to."""

from itertools import count
from typing import Annotated, Any

from anyblas._classic.views import is_opencl
from anyblas._devices import backend
from anyblas._devices.device import Accelerator
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import reported
from anyblas.cublas._handles import Stream, default_place, stream_for
from anyblas.cublas._memory import cuda_succeeds

NewStream = Annotated[Any, "cudaStream_t *stream"]

#: The host's work is done when its call returns, so there a stream is only a number.
_NUMBERS = count(1)
#: Those that have been made and not destroyed, each with its device.
_STREAMS: dict[Any, Any] = {}


def cudaStreamCreate() -> NewStream:
    """A CUDA stream's handle, or on OpenCL a queue."""
    return cudaStreamCreateWithFlags(enums.cudaStreamDefault)


def cudaStreamCreateWithFlags(flags: Annotated[int, "unsigned"]) -> NewStream:
    """The same. With `cudaStreamNonBlocking` it does not wait for CUDA's null stream."""
    with reported("cudaStreamCreate"):
        checked, place = enums.cudaStreamFlags(flags), default_place()
        device: Any = place
        if is_opencl(place):
            stream = backend("opencl").cl.CommandQueue(device.context, device.hardware)
        else:
            stream = (
                device.new_stream(checked) if isinstance(place, Accelerator) else next(_NUMBERS)
            )
    _STREAMS[stream] = place
    return stream


@cuda_succeeds
def cudaStreamDestroy(stream: Stream) -> None:
    """Give back what `cudaStreamCreate` gave. Its work goes on."""
    with reported("cudaStreamDestroy"):
        if (place := _STREAMS.pop(stream_for(stream), None)) is None:
            raise ValueError(f"stream is {stream!r}, but must be from cudaStreamCreate")
        if hasattr(place, "destroy_stream"):
            place.destroy_stream(stream_for(stream))
        elif is_opencl(place):
            stream.finish()  # cudaDeviceSynchronize could not find it later.


@cuda_succeeds
def cudaStreamSynchronize(stream: Stream) -> None:
    """Wait for a stream's work."""
    with reported("cudaStreamSynchronize"):
        found = stream_for(stream)
        place = _STREAMS.get(found) or default_place()
        if hasattr(found, "context"):
            found.finish()
        elif is_opencl(place):
            cudaDeviceSynchronize()
        elif isinstance(place, Accelerator):
            place.finish(found)


@cuda_succeeds
def cudaDeviceSynchronize() -> None:
    """Wait for all the device's work."""
    with reported("cudaDeviceSynchronize"):
        if isinstance(place := default_place(), Accelerator):
            place.finish_all()
        for queue in [each for each in _STREAMS if hasattr(each, "context")]:
            queue.finish()


@cuda_succeeds
def cudaDeviceReset() -> None:
    """The same. Nothing is reset, since other libraries in the process share the device."""
    cudaDeviceSynchronize()
