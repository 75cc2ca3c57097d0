PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=worksteal
# These train or convert models, or start a browser.
SLOW := core/modeling research/experiments research/reporting research/training data_prep stored \
	apps/cli/test_outputs.py research/exporting/test_export.py

.PHONY: install quickstart check test lint

install: $(VENV)/.installed

$(VENV)/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

quickstart: install
	$(BIN)/cat-bert quickstart

check: lint
	$(PYTEST) -m "not slow" $(SLOW:%=--ignore=tests/%)

test: lint
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
