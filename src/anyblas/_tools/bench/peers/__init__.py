"""The libraries that anyblas is measured against."""

from importlib import import_module

from anyblas._devices.device import Accelerator
from anyblas._tools.bench.peers.peer import Peer
from anyblas._tools.bench.timers import Timer

_MODULES = {"cuda": "cublas", "opencl": "clblast"}


def peer_for(timer: Timer, *, own: bool) -> Peer:
    """The device's peer, or with `own` anyblas's interface in its style. See NoPeerError."""
    place, on_host = timer.place, "cublas" if own else "scipy"
    name = _MODULES[place.target.language] if isinstance(place, Accelerator) else on_host
    module = import_module(f"{__name__}.{name}")
    peer: Peer = module.load_interface(timer) if own else module.load(timer)
    return peer
