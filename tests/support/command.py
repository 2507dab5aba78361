import subprocess
import sys

from typer.testing import CliRunner

from anyblas._tools.cli import app


def run(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


def output_of(program):
    """What a Python program prints in a process of its own."""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
