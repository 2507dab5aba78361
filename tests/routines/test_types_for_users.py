"""What a type checker tells a user."""

import re

import pytest

PROGRAM = """
import numpy as np
import anyblas

class Tensor: ...

reveal_type(anyblas.gemm(Tensor(), Tensor(), trans_a="t"))
reveal_type(anyblas.gesv(Tensor(), Tensor()))
reveal_type(anyblas.scal([1.0], 2))
reveal_type(anyblas.trsv(np.eye(2), np.ones(2), uplo="L"))
anyblas.gemv(Tensor(), Tensor(), trans="X")
"""


def test_results_have_the_first_operands_type_and_flags_are_literals():
    api = pytest.importorskip("mypy.api", reason="needs the extra lint")
    report, _, _ = api.run(["--config-file=", "--follow-imports=silent", "-c", PROGRAM])
    product, solution, of_list, of_array = re.findall(r'Revealed type is "(.*)"', report)
    assert (product, solution) == ("__main__.Tensor", "tuple[__main__.Tensor, __main__.Tensor]")
    assert of_list.startswith("numpy.ndarray")
    assert of_array.startswith("numpy.ndarray")
    assert re.findall(r'error: Argument "(\w+)"', report) == ["trans"]
