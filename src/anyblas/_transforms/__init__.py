"""Libraries that record routines in place of running them. Each is imported when it is met."""

from anyblas._arrays import register_adapter

register_adapter("dask", f"{__name__}.dask")
