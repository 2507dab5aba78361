"""The examples, and the code in the docstrings and the docs, run as shown."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import anyblas
from tests.support.catalogue import ENTRIES

ROOT = Path(__file__).parent.parent


def run_example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def failures_in(text, names):
    test = doctest.DocTestParser().get_doctest(text.replace("```", ""), names, "docs", None, 0)
    return doctest.DocTestRunner().run(test).failed


@pytest.mark.parametrize("name", anyblas.__all__)
def test_docstring(name):
    assert not failures_in(getattr(anyblas, name).__doc__, {"np": np, **vars(anyblas)})


@pytest.mark.parametrize("name", anyblas.linalg.__all__)
def test_docstring_of_linalg(name):
    if name != "LinAlgError":
        assert not failures_in(getattr(anyblas.linalg, name).__doc__, vars(anyblas.linalg).copy())


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda x: x.name
)
def test_page(page):
    needs = {"dask.md": ["dask"], "frameworks.md": ["torch", "jax"], "accelerate.md": ["torch"]}
    for package in needs.get(page.name, ()):
        pytest.importorskip(package)
    assert not failures_in(page.read_text(encoding="utf-8"), {})


@pytest.mark.slow
def test_pca_of_a_photograph(stage):
    done = run_example("pca.py", "--device", stage.kit.device, "--step", "8")
    assert done.returncode == 0, done.stderr
    assert "agree with NumPy" in done.stdout


def test_pca_of_a_file(tmp_path):
    random = np.random.default_rng(0)
    np.save(tmp_path / "image.npy", random.normal(size=(60, 70)).cumsum(0).cumsum(1))
    np.save(tmp_path / "line.npy", np.ones(5))
    assert (
        "agree with NumPy"
        in run_example("pca.py", tmp_path / "image.npy", "--device", "host").stdout
    )
    assert "must be an image" in run_example("pca.py", tmp_path / "line.npy").stderr


def test_logdet(stage):
    done = run_example("logdet.py", "--device", stage.kit.device, "--order", "3000")
    assert done.returncode == 0, done.stderr
    assert "They agree" in done.stdout


def test_regression(stage):
    options = "--device", stage.kit.device, "--rows", "20000", "--columns", "12"
    done = run_example("regression.py", *options)
    assert done.returncode == 0, done.stderr
    assert "agree with NumPy" in done.stdout


@pytest.mark.slow
def test_gaussian_process():
    pytest.importorskip("torch")
    done = run_example("gaussian_process.py", "--processes", "20", "--steps", "10")
    assert done.returncode == 0, done.stderr
    assert "The fits agree" in done.stdout


def test_alignment(stage):
    done = run_example("alignment.py", "--device", stage.kit.device, "--pairs", "1000")
    assert done.returncode == 0, done.stderr
    assert "agree with SciPy" in done.stdout


def test_heat(stage):
    done = run_example("heat.py", "--device", stage.kit.device, "--side", "200", "--steps", "3")
    assert done.returncode == 0, done.stderr
    assert "agree with SciPy" in done.stdout


def test_newton_schulz():
    pytest.importorskip("torch")
    done = run_example("newton_schulz.py", "--shape", "2", "96", "64")
    assert done.returncode == 0, done.stderr
    assert "They agree" in done.stdout


def test_kalman(stage):
    done = run_example("kalman.py", "--device", stage.kit.device, "--filters", "1000")
    assert done.returncode == 0, done.stderr
    assert "agree with NumPy" in done.stdout


@pytest.mark.slow
def test_gram_of_ten_times_a_workers_memory():
    pytest.importorskip("distributed")
    done = run_example("gram.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("5,000 MB through workers of 500 MB")
    assert "agrees with Dask" in done.stdout


def test_every_routine_has_an_example_in_the_manual():
    page = (ROOT / "docs" / "routines.md").read_text(encoding="utf-8")
    examples = "".join(each.source for each in doctest.DocTestParser().get_examples(page))
    assert set(ENTRIES) <= set(re.findall(r"(\w+)\(", examples))
