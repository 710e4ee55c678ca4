PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --no-compile

# Bytecode is written on first import, which is quicker than compiling every installed file.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs speed

demo: $(VENV)/has-demo
	$(BIN)/python examples/matching.py

test: $(VENV)/has-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

lint: $(VENV)/has-lint $(VENV)/has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright --pythonpath $(BIN)/python

docs: $(VENV)/has-docs
	$(BIN)/mkdocs build --strict

speed: $(VENV)/has-test
	$(BIN)/python -m benchmarks.speed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs the package with one of its extras.
$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
