from anyblas._cli import app

app(prog_name="anyblas")
