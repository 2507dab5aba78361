from anyblas._tools.cli import app

app(prog_name="anyblas")
