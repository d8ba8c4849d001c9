from .cli import app

app(prog_name="gpu-discrim")
