import pytest

from anyblas._devices.cache import cached_binary

KEY = {"source": "s", "options": "o", "compiler": "c", "target": "t"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYBLAS_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def test_a_binary_is_built_once(folder):
    assert cached_binary(lambda: b"first", **KEY) == b"first"
    assert cached_binary(lambda: b"second", **KEY) == b"first"
    assert [entry.suffix for entry in folder.iterdir()] == [".bin"]


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("part", KEY)
def test_every_part_of_the_key_counts(part):
    cached_binary(lambda: b"first", **KEY)
    assert cached_binary(lambda: b"second", **KEY | {part: "other"}) == b"second"


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-1], lambda old: old[:-1] + b"?"]
)
def test_a_damaged_entry_is_rebuilt(folder, damage):
    cached_binary(lambda: b"first", **KEY)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached_binary(lambda: b"second", **KEY) == b"second"
    assert cached_binary(lambda: b"third", **KEY) == b"second"


def test_a_folder_that_cannot_be_written_is_no_error(folder):
    folder.write_text("a file is in the way")
    assert cached_binary(lambda: b"first", **KEY) == b"first"
