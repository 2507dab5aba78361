"""Makes unchanged PyTorch programs use anyblas, where it is faster.

Importing this also defines `torch.ops.anyblas`, which a program that was exported needs.
"""

import anyblas._transforms.torch  # noqa: F401
from anyblas.torch._takeover import Acceleration, Settings

__all__ = ["Acceleration", "accelerate"]


def accelerate(*, products: bool = False, force: bool = False) -> Acceleration:
    """Take over the CUDA kernels of `torch.linalg` and `bmm`, from now on and in every thread.

    A call is taken where anyblas is measured to be faster, and every other is left to PyTorch.
    Without a build of PyTorch for CUDA, nothing changes.

    Args:
        products: Offer `mm`, `addmm`, `mv` and `addmv` too, and so `matmul` and `linear`.
            Each that is left to PyTorch then takes some microseconds longer.
        force: Take every offered call that anyblas can do, faster or not.

    Returns:
        What undoes it, as a context manager or by `undo()`, and gives its `report()`.
    """
    return Acceleration(Settings("cuda", products, force))
