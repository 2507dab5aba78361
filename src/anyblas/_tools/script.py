"""Runs a Python script under `accelerate`: python -m anyblas._tools.script OPTIONS SCRIPT ..."""

import atexit
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    _, options, *sys.argv[:] = sys.argv
    if find_spec("torch"):
        accelerate = import_module("anyblas.torch").accelerate
        try:
            acceleration = accelerate(**dict.fromkeys(options.split(), True))
        except RuntimeError as error:  # The script may not use PyTorch at all.
            print(f"anyblas: {error}", file=sys.stderr)
        else:
            atexit.register(lambda: print(acceleration.report(), file=sys.stderr))
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    # runpy would take the script's module away at its last line, while its threads still need it.
    script = sys.modules["__main__"] = ModuleType("__main__")
    script.__file__ = path = str(Path(sys.argv[0]).absolute())
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(script))
