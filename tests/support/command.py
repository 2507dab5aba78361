from typer.testing import CliRunner

from anyblas._cli import app


def run(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])
