"""Reads the families' tuning.toml."""

import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any

from anyblas._core.kernels import FAMILIES_FOLDER


def searches() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each section that the tuner searches: its family, its name, and its table under [search]."""
    for family, tables in _files().items():
        for section, search in tables.get("search", {}).items():
            yield family, section, search


@cache
def _files() -> dict[str, dict[str, Any]]:
    paths = {folder.name: folder / "tuning.toml" for folder in FAMILIES_FOLDER.iterdir()}
    return {
        family: tomllib.loads(path.read_text(encoding="utf-8"))
        for family, path in sorted(paths.items())
        if path.is_file()
    }


@cache
def by_devices() -> dict[str, dict[str, Any]]:
    """The sections of all families, by the devices that they are for."""
    merged: dict[str, dict[str, Any]] = {}
    for tables in _files().values():
        for name, sections in tables.items():
            merged.setdefault(name, {}).update(sections)
    return merged
