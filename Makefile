# Needs only Python 3.11 or newer, and make. Everything is installed into .venv.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
VENV_PYTHON := "$(BIN)/python"
INSTALL := $(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
STAMP = $(VENV_PYTHON) -c "open('$@', 'w').close()"

.PHONY: demo test test-all lint

demo: .venv/installed
	$(VENV_PYTHON) -m aftermap demo -o out

test: .venv/installed-dev
	$(VENV_PYTHON) -m pytest -q -n auto --maxprocesses 4 -m "not slow"

test-all: test .venv/installed-all
	$(VENV_PYTHON) -m pytest -q -n auto --maxprocesses 4 -m slow

lint: .venv/installed-dev
	$(VENV_PYTHON) -m ruff check .
	$(VENV_PYTHON) -m ruff format --check .
	$(VENV_PYTHON) -m mypy
	"$(BIN)/lint-imports"

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable .
	$(STAMP)

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable ".[dev]"
	$(STAMP)

.venv/installed-all: .venv/installed-dev
	$(INSTALL) --editable ".[all,dev]"
	$(STAMP)
