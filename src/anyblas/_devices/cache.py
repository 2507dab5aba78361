"""The folder of compiled kernels.

An entry is named by a digest of all that decides its content, and holds a SHA-256 checksum followed
by the binary. Entries are renamed into place, so processes can share the folder without locks.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import platformdirs

from anyblas._core.files import replace_file

_CHECKSUM_BYTES = 32
#: Past this size, the entries that have gone longest without use are deleted.
MOST_BYTES = 1 << 30


def cache_folder() -> Path:
    chosen = os.environ.get("ANYBLAS_CACHE_DIR")
    return Path(chosen) if chosen else platformdirs.user_cache_path("anyblas")


def entries() -> list[Path]:
    return list(cache_folder().glob("[0-9a-f]" * 64 + ".bin"))


def cached_binary(
    build: Callable[[], bytes], *, source: str, options: str, compiler: str, target: str
) -> bytes:
    """The stored binary, or else a new one from `build`, which is stored if that can be done."""
    name = sha256("\0".join((source, options, compiler, target)).encode()).hexdigest()
    path = cache_folder() / f"{name}.bin"
    with suppress(OSError):
        entry = path.read_bytes()
        if entry[:_CHECKSUM_BYTES] == sha256(entry[_CHECKSUM_BYTES:]).digest():
            with suppress(OSError):
                os.utime(path)
            return entry[_CHECKSUM_BYTES:]

    binary = build()
    # Devices keep what they have loaded, so a folder that cannot be written costs only time.
    with suppress(OSError):
        replace_file(path, sha256(binary).digest() + binary)
        _trim()
    return binary


def _trim() -> None:
    room = MOST_BYTES
    stats = {path: path.stat() for path in entries()}
    for path in sorted(stats, key=lambda path: -stats[path].st_mtime_ns):
        room -= stats[path].st_size
        if room < 0:
            path.unlink(missing_ok=True)
