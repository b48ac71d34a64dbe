PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint requirements.txt
# Commands start sooner with bytecode, which Python may be set not to write.
COMPILE := $(BIN)/python -m compileall -q shared services

.PHONY: run install test lint bench bench-quality chaos requirements

run: install
	@exec $(BIN)/earful up --demo

install: $(VENV)/.earful

test: lint
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

bench-quality: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks.quality $(ARGS)

bench-%: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks.$* $(ARGS)

chaos: $(VENV)/.dev
	$(BIN)/python -m tests.benchmarks.chaos $(ARGS)

# Needs uv.
requirements:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate --quiet \
		--custom-compile-command "make requirements" --output-file requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Earful needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.earful: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable .
	@$(COMPILE)
	@touch $@

$(VENV)/.dev: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@$(COMPILE)
	@touch $@ $(VENV)/.earful

$(VENV)/.bench: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev,bench]'
	@$(COMPILE)
	@touch $@ $(VENV)/.dev $(VENV)/.earful
