"""The libraries that anyblas is measured against. Only the benchmark loads them."""

from importlib import import_module

from anyblas._bench.peers.peer import Peer
from anyblas._bench.timers import Timer
from anyblas._devices.device import Accelerator

_MODULES = {"cuda": "cublas", "opencl": "clblast"}


def peer_for(timer: Timer) -> Peer | None:
    """The device's peer, if it is installed."""
    place = timer.place
    module = _MODULES[place.target.language] if isinstance(place, Accelerator) else "scipy"
    peer: Peer | None = import_module(f"{__name__}.{module}").load(timer)
    return peer
