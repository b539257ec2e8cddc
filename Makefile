PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: demo test constraints

demo: .venv/installed
	@$(BIN)/novum demo

test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	$(BIN)/python -m compileall -q app intake migrations ml store worker  # The tests start hundreds of processes.
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

# Pins the latest releases that resolve together.
constraints:
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/pip install ".[dev,bench]"
	build/constraints/bin/pip list --format freeze --exclude novum --exclude pip > constraints.txt
