"""Files that several processes may read and write at once."""

from pathlib import Path
from secrets import token_hex


def replace_file(path: Path, content: bytes) -> None:
    """The content is renamed into place, so the file is never seen half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not tempfile, which on Windows before Python 3.13 tries for ever in a folder that is closed.
    draft = path.with_name(f"{path.name}.{token_hex(8)}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
