"""Files that several processes may read and write at once."""

import tempfile
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """The content is renamed into place, so the file is never seen half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        draft.replace(path)
