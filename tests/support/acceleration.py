"""Takes over PyTorch's kernels on the CPU too, so that the stand-ins are tested with no GPU."""

import re

import pytest

from tests.support.kits import has_device

torch = pytest.importorskip("torch")
takeover = pytest.importorskip("anyblas.torch._takeover")


@pytest.fixture(params=["cpu"] + ["cuda"] * (has_device("cuda") and torch.cuda.is_available()))
def device(request):
    return request.param


def forced(device, *, products=True):
    return takeover.Acceleration(takeover.Settings(device, products, force=True))


def is_taken(acceleration, name):
    return bool(re.search(rf" {name} +taken", acceleration.report()))
