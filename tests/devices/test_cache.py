import os
from pathlib import Path
from unittest.mock import Mock

import pytest

from anyblas._core.files import replace_file
from anyblas._devices import cache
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


def test_a_closed_folder_is_tried_once(tmp_path, monkeypatch):
    """Windows says that such a folder is writable, and then refuses each name."""
    refuse = Mock(side_effect=PermissionError)
    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(PermissionError):
        replace_file(tmp_path / "entry", b"content")
    assert (refuse.call_count, [*tmp_path.iterdir()]) == (1, [])


def test_the_entries_that_have_gone_longest_without_use_make_room(tmp_path, monkeypatch):
    def is_built(source):
        built = []
        key = {"source": source, "options": "", "compiler": "", "target": ""}
        cache.cached_binary(lambda: built.append(source) or bytes(68), **key)
        for path in cache.entries():  # A file system's clock may be coarse.
            os.utime(path, ns=(0, path.stat().st_mtime_ns - 10**10))
        return bool(built)

    monkeypatch.setenv("ANYBLAS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 250)
    assert [*map(is_built, "abacab")] == [True, True, False, True, False, True]
    assert len(cache.entries()) == 2
