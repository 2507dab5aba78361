"""Dask arrays. They have no memory, so a routine that meets one goes to `anyblas._lazy`."""

from typing import Any

import dask.array

from anyblas._arrays.library import Description, Library, Reading


class DaskLibrary(Library):
    IS_LAZY = True

    def reads(self, kind: type) -> bool:
        return issubclass(kind, dask.array.Array)

    def read(self, array: Any) -> Reading:
        return (self,), 0, array

    def describe(self, form: Any) -> Description:
        raise TypeError("is a Dask array, which has no values yet. Pass its .compute()")


LIBRARY = DaskLibrary()
