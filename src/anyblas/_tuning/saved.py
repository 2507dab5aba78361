"""The file in which `anyblas tune` keeps what it has found. docs/tuning.md gives its format."""

import json
import os
import warnings
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import platformdirs

from anyblas._core.files import replace_file
from anyblas._core.target import Target
from anyblas._tuning import limits

FORMAT = 1


def saved_path() -> Path:
    chosen = os.environ.get("ANYBLAS_TUNING_FILE")
    return Path(chosen) if chosen else platformdirs.user_data_path("anyblas") / "tuning.json"


def key_of(target: Target) -> str:
    return f"{target.language}, {target.model}, {target.units} units"


def _checksum(devices: object) -> str:
    return sha256(json.dumps(devices, sort_keys=True).encode()).hexdigest()


def _bad_values(devices: dict[str, Any]) -> Iterator[str]:
    for entry in devices.values():
        for section, by_type in entry["parameters"].items():
            for type_name, parameters in by_type.items():
                yield from limits.complaints(parameters, section, f"{section}.{type_name}")


def read() -> dict[str, Any]:
    """What is saved for each device. It is a ValueError if there is a file that cannot be used."""
    path = saved_path()
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            complaint = "is from a newer anyblas"
        elif content["checksum"] != _checksum(content["devices"]):
            complaint = "is damaged: its checksum is wrong"
        elif bad_value := next(_bad_values(content["devices"]), None):
            complaint = f"is damaged: {bad_value}"
        else:
            return dict(content["devices"])
    except FileNotFoundError:
        return {}
    except OSError as error:
        complaint = f"cannot be read: {error.strerror}"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        complaint = "is damaged"
    raise ValueError(f"the tuning file {path} {complaint}")


@cache
def in_use() -> dict[str, Any]:
    """The same, as it was when this process first looked."""
    try:
        return read()
    except ValueError as error:
        warnings.warn(f"anyblas uses its default tuning, since {error}.", stacklevel=2)
        return {}


def write(target: Target, entry: dict[str, Any]) -> None:
    """Replace one device's entry."""
    devices = read() | {key_of(target): entry}
    content = {"format": FORMAT, "checksum": _checksum(devices), "devices": devices}
    replace_file(saved_path(), f"{json.dumps(content, indent=1)}\n".encode())
