"""The ports in the docs run, and give what their originals give."""

import re
from pathlib import Path

import numpy as np
import pytest

import anyblas
from tests.support.catalogue import as_tuple
from tests.support.kits import has_device, open_kit

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "porting.md").read_text(encoding="utf-8")
CUBLAS, CLBLAST = re.findall(r"```python\n(.*?)```\n\nBoth print `(.*?)`", PAGE, re.DOTALL)


def test_the_cublas_port(stage, capsys):
    with anyblas.use_device(stage.kit.device):
        exec(CUBLAS[0], {})
    assert capsys.readouterr().out.strip() == CUBLAS[1]


@pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")
def test_the_clblast_port(capsys):
    exec(CLBLAST[0], {})
    assert capsys.readouterr().out.strip() == CLBLAST[1]


def pairs_under(heading):
    """The rows of that section's table: another library's call, and anyblas's."""
    section = (DOCS / "from-python.md").read_text(encoding="utf-8").split(f"## {heading}")[1]
    return re.findall(r"^\| `(.*\(.*)` \| `(.*)` \|$", section.partition("##")[0], re.MULTILINE)


def outcome(call, library, kit):
    """What the call returns, and what it leaves in each array."""
    random = np.random.default_rng(0)
    a, b, c = (np.asfortranarray(x @ x.T + np.eye(3)) for x in random.random((3, 3, 3)))
    values = {"a": a, "b": b, "c": c, "x": random.random(3), "y": random.random(3)}
    arrays = {name: kit.upload(x) for name, x in (values | {"value": np.zeros(())}).items()}
    result = eval(call, vars(library) | arrays)
    return result, [kit.download(each) for each in arrays.values()]


@pytest.mark.parametrize(
    ("package", "kit", "theirs", "ours"),
    [("scipy.linalg", "host", *pair) for pair in pairs_under("SciPy")]
    + [("cupy.cublas", "cupy", *pair) for pair in pairs_under("CuPy")],
)
def test_a_call_from_python(package, kit, theirs, ours):
    library, kit = pytest.importorskip(package), open_kit(kit)
    (expected, left), (found, arrays) = outcome(theirs, library, kit), outcome(ours, anyblas, kit)
    for pair in zip(arrays, left, strict=True):
        np.testing.assert_allclose(*pair)
    if expected is not None:
        for pair in zip(as_tuple(found), as_tuple(expected), strict=True):
            np.testing.assert_allclose(*map(kit.download, pair))
