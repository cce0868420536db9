from diagnostics.cli.main import program

raise SystemExit(program())
