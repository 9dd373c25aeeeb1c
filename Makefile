PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCH_VENV := .venv-bench
LOWEST_VENV := .venv-lowest

.PHONY: demo test test-lowest lint reports bench parity r

demo: r
	$(BIN)/svmstat demo

test: r
	$(BIN)/pytest -n 2 --dist worksteal

test-lowest: r $(LOWEST_VENV)/installed
	$(LOWEST_VENV)/bin/pytest -n 2 --dist worksteal

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reports: r
	for example in examples/*.py; do $(BIN)/python $$example || exit 1; done

parity: r
	$(BIN)/python -m benchmarks.parity_sweep

# The OpenBLAS settings pin an older, slower kernel on some machines.
bench: r $(BENCH_VENV)/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks --peer-python $(BENCH_VENV)/bin/python $(ARGS)

# Returns at once when a usable R is there. Without R the demo still runs, and the live R tests are
# skipped (or fail, under CI=true).
r: $(VENV)/installed
	-$(BIN)/svmstat r install

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# What users install is held at the lowest versions that pyproject.toml allows; the test tools are not.
$(LOWEST_VENV)/installed: $(VENV)/installed
	$(PYTHON) -m venv $(LOWEST_VENV)
	$(BIN)/uv pip compile --quiet --python $(LOWEST_VENV) --resolution lowest-direct \
		--extra dask --extra readstat pyproject.toml > $(LOWEST_VENV)/lowest.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST_VENV) --requirement $(LOWEST_VENV)/lowest.txt --editable ".[dev]"
	touch $@

# liblinear-multicore has the same import name as liblinear-official, so the peers live apart.
$(BENCH_VENV)/installed: benchmarks/peer-requirements.txt
	$(PYTHON) -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/pip install --quiet --requirement $<
	touch $@
