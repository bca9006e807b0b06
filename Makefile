PYTHON ?= python3
BIN := .venv/bin

# At the lowest priority, one test cannot starve the background worker of another.
PYTEST := OMP_NUM_THREADS=1 nice -n 19 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: run test test-js test-python test-servers test-faults lint

# Options for the server go in ARGS, as in: make run ARGS="--port 8080"
run: .venv/installed
	@exec $(BIN)/python manage.py serve $(ARGS)

test: lint test-js test-python

test-python: .venv/installed-dev
	$(PYTEST) -m "not servers and not slow" $(ARGS)

test-js: node_modules/.installed
	$(BIN)/node --test "tests/js/*.test.js"

# What differs on PostgreSQL and Redis, and the tests that start those servers or a proxy themselves.
test-servers: .venv/installed-dev
	$(BIN)/python -m benchmarks.stores env $(PYTEST) -m "(servers or both_modes) and not slow and not slow_on_postgresql" $(ARGS)

# All of tests/faults, and whatever else is too slow for CI.
test-faults: .venv/installed-dev
	$(PYTEST) -k "(faults or slow) and not races" $(ARGS)
	$(BIN)/python -m benchmarks.stores env $(PYTEST) -k "slow_on_postgresql or (slow and races)"

lint: .venv/installed-dev node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports
	$(BIN)/node node_modules/.bin/oxlint
	$(BIN)/node node_modules/.bin/tsc --build --force

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Python 3.11 to 3.14 is needed. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing. The first time takes a few minutes."
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	@touch $@

# Node comes with requirements-dev.txt.
node_modules/.installed: package.json package-lock.json | .venv/installed-dev
	$(BIN)/npm ci --ignore-scripts --loglevel error
	@touch $@
