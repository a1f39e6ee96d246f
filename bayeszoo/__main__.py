from bayeszoo.cli import run

run()
