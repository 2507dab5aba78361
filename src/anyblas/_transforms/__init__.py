"""Libraries that record routines in place of running them. Each is imported when it is met."""

from types import ModuleType

from anyblas._arrays import register_adapter
from anyblas._dispatch.routine import FRAMEWORKS

register_adapter("dask", f"{__name__}.dask")


# These are statements, since Dynamo cannot follow import_module.
def _torch() -> ModuleType:
    import anyblas._transforms.torch as module

    return module


def _jax() -> ModuleType:
    import anyblas._transforms.jax as module

    return module


FRAMEWORKS.update(torch=_torch, jax=_jax)
