"""What adapters share when they cannot allocate in the library that they read."""

from anyblas._arrays.device_array import LIBRARY as DEVICE_ARRAYS
from anyblas._arrays.library import Library
from anyblas._arrays.numpy import LIBRARY as NUMPY
from anyblas._devices.device import HOST, Place


class ForeignLibrary(Library):
    """Its results are NumPy arrays on the host, and anyblas's own on CUDA."""

    ORDERS_EACH_ARRAY = True

    def library_of_results(self, place: Place) -> Library:
        return NUMPY if place is HOST else DEVICE_ARRAYS
