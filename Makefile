PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
TORCH := torch==2.13.0
IN_PARALLEL := --numprocesses 2 --dist loadfile  # a file's tests share its fixtures
DEVICE := cuda
GPU_PYTHON := $(if $(wildcard $(BIN)/pytest),$(BIN)/python,$(PYTHON))

.PHONY: demo docs test test-full test-gpu test-lowest lint

demo: .venv/installed
	$(BIN)/firth demo

docs: .venv/installed-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

# Many tests start Python anew, which needs bytecode to be quick. One worker's idle threads must not spin.
test: lint
	$(BIN)/python -m compileall -q src
	OMP_WAIT_POLICY=passive $(BIN)/pytest $(IN_PARALLEL)

test-full: lint
	$(BIN)/pytest -m ""
	$(MAKE) test-gpu DEVICE=cpu

# It installs nothing, so that it runs on a machine's own PyTorch, with no network.
test-gpu:
	FIRTH_TEST_DEVICE=$(DEVICE) HF_HUB_OFFLINE=1 PYTHONPATH="$(CURDIR)/src:$(CURDIR)/tests:$$PYTHONPATH" \
		$(GPU_PYTHON) -m pytest --confcutdir tests/gpu tests/gpu

test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-docs: .venv/installed
	$(BIN)/pip install --quiet --editable ".[docs]"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed-docs

# uv keeps what is installed, so pip brings PyTorch without its dependencies. The test tools must then fit the floors.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --no-deps $(TORCH) uv
	$(LOWEST)/bin/python -m uv pip install --quiet --resolution lowest-direct --editable ".[index,onnx,tables,transformers,web]"
	$(LOWEST)/bin/python tests/floors.py > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m uv pip install --quiet --constraints $(LOWEST)/floors.txt --editable ".[dev]"
	touch $@
