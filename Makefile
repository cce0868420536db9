PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest

.PHONY: run test test-oldest lint

run: .venv/installed
	$(BIN)/diagnostics serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

# The same tests, with each library at its lower bound in requirements.txt.
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[tensorboard]'
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

$(OLDEST)/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(PYTHON) -m venv $(OLDEST)
	sed -e 's/>=/==/' -e 's/,.*//' requirements.txt > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/python -m pip install --quiet --constraint $(OLDEST)/bounds.txt --editable '.[test]'
	touch $@
