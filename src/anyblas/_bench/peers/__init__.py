"""The libraries that anyblas is measured against."""

from importlib import import_module

from anyblas._bench.peers.peer import Peer
from anyblas._bench.timers import Timer
from anyblas._devices.device import Accelerator

_MODULES = {"cuda": "cublas", "opencl": "clblast"}


def peer_for(timer: Timer, *, own: bool) -> Peer | None:
    """The device's peer, if it is installed, or with `own` anyblas's interface in its style."""
    place, on_host = timer.place, "cublas" if own else "scipy"
    name = _MODULES[place.target.language] if isinstance(place, Accelerator) else on_host
    module = import_module(f"{__name__}.{name}")
    peer: Peer | None = module.load_interface(timer) if own else module.load(timer)
    return peer
