"""The ports in docs/porting.md run, and print what the page says."""

import re
from pathlib import Path

import pytest

import anyblas
from tests.support.kits import has_device

PAGE = (Path(__file__).parents[2] / "docs" / "porting.md").read_text(encoding="utf-8")
CUBLAS, CLBLAST = re.findall(r"```python\n(.*?)```\n\nBoth print `(.*?)`", PAGE, re.DOTALL)


def test_the_cublas_port(stage, capsys):
    with anyblas.use_device(stage.kit.device):
        exec(CUBLAS[0], {})
    assert capsys.readouterr().out.strip() == CUBLAS[1]


@pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")
def test_the_clblast_port(capsys):
    exec(CLBLAST[0], {})
    assert capsys.readouterr().out.strip() == CLBLAST[1]
