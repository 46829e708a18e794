PYTHON ?= python3
VENV ?= .venv
BESIDE ?= eb64955
BIN := $(VENV)/bin
SOURCE := envs planners wrappers arena training cli

.PHONY: demo test lint bench

demo: $(VENV)/.core
	$(BIN)/planzoo demo

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

# mypy learns a package's name from its folder, so it reads the checkout through a link.
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && ln -s "$(CURDIR)" "$$scratch/planzoo" && \
	cd "$$scratch" && "$(abspath $(BIN))/mypy" --config-file planzoo/pyproject.toml \
		--cache-dir "$(CURDIR)/.mypy_cache" $(SOURCE:%=-p planzoo.%)

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/batched_speed.py
	$(BIN)/python benchmarks/batched_features.py
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && git archive $(BESIDE) | tar -x -C "$$scratch" && \
	$(BIN)/python benchmarks/batched_beside.py "$$scratch"
	$(BIN)/python benchmarks/network_speed.py
	$(BIN)/python benchmarks/scale.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "planzoo needs Python 3.11 or newer: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/.core
