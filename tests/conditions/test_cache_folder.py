"""Real kernels in a folder that is shared, damaged or closed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import output_of


@pytest.fixture
def program(accelerator, tmp_path, monkeypatch):
    monkeypatch.setenv("ANYBLAS_CACHE_DIR", str(tmp_path))
    return f"""
import anyblas, numpy as np
with anyblas.use_device("{accelerator}"):
    print(anyblas.nrm2(anyblas.scal(np.float32([3, 4]), 2)))
"""


def test_eight_processes_fill_one_empty_folder(program, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(output_of, [program] * 8)) == {"10.0\n"}
    assert [entry.suffix for entry in tmp_path.iterdir()] == [".bin"] * 2


def test_damaged_kernels_are_rebuilt(program, tmp_path):
    output_of(program)
    cut, scrambled = sorted(tmp_path.iterdir())
    damage = {cut: cut.read_bytes()[:100], scrambled: scrambled.read_bytes()[::-1]}
    for entry, content in damage.items():
        entry.write_bytes(content)
    assert output_of(program) == "10.0\n"
    assert all(entry.read_bytes() != content for entry, content in damage.items())


def test_a_folder_that_takes_no_files(program, monkeypatch):
    monkeypatch.setenv("ANYBLAS_CACHE_DIR", "/proc")  # Even root cannot write there.
    assert output_of(program) == "10.0\n"
