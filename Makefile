PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-full lint

demo: .venv/installed
	$(BIN)/firth demo

test: lint
	$(BIN)/pytest

test-full: lint
	$(BIN)/pytest -m ""

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
