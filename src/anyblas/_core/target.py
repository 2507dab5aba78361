"""What planners know of a device."""

import re
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from anyblas._core.types import FLOAT64, DType, real_of


class Capability(StrEnum):
    """What a kernel may need beyond OpenCL 1.2."""

    FLOAT64 = auto()
    #: The threads of a warp can exchange registers.
    SHUFFLE = auto()
    #: A group can wait for what another group of its launch writes. See mailbox.cuh.
    CHAINS = auto()
    #: float64 is known to have half the rate of float32, and not a 32nd or less.
    FAST_FLOAT64 = auto()
    #: Tensor cores for float16 and int8. See gemm_mma.cu.
    MMA = auto()
    #: Those for the other types too, with deeper products and asynchronous copies.
    AMPERE = auto()
    #: Hopper's tensor cores, with TMA and clusters.
    WGMMA = auto()
    #: A launch can start while the one before it ends. See dialect.h.
    EARLY_START = auto()


#: Others of the same architectures, such as the H20, have slow float64.
_FAST_FLOAT64 = re.compile(r"\b([PVAH]100|GV100|G?[HB]200|A800|A30)\b")
#: These have Turing's instructions, but no tensor cores to run them.
_NO_TENSOR_CORES = re.compile(r"\b(GTX|MX\d+|T\d{3,4})\b")


def cuda_capabilities(version: int, model: str = "") -> frozenset[Capability]:
    """Those of CUDA on a compute capability, such as 90, and a device of that name."""
    has = {
        Capability.FLOAT64: True,
        Capability.SHUFFLE: True,
        Capability.CHAINS: version >= 70,
        Capability.FAST_FLOAT64: bool(_FAST_FLOAT64.search(model)),
        Capability.MMA: version >= 75 and not _NO_TENSOR_CORES.search(model),
        Capability.AMPERE: version >= 80,
        Capability.WGMMA: version == 90,
        Capability.EARLY_START: version >= 90,
    }
    return frozenset(each for each in Capability if has[each])


@dataclass(frozen=True, eq=False, kw_only=True)
class Target:
    """The facts about a device on which a plan may depend. It is a key of caches, by identity."""

    language: Literal["cuda", "opencl"]
    kind: Literal["gpu", "cpu"]
    #: Such as "sm_90". Empty where it is not known.
    architecture: str
    model: str
    capabilities: frozenset[Capability]
    #: Multiprocessors or cores.
    units: int
    #: The threads that run in step.
    warp_size: int
    max_group_size: int
    #: The local memory that one group may have, and that all the groups on a unit share.
    local_bytes: int
    unit_local_bytes: int
    cache_bytes: int
    #: The bytes of the largest single allocation, where the device has a limit of its own.
    largest_allocation: int | None = None

    def has_type(self, dtype: DType) -> bool:
        return Capability.FLOAT64 in self.capabilities or real_of(dtype) != FLOAT64
