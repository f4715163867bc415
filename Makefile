PYTHON ?= python3
BIN := .venv/bin
EXTRAS := agent,dask,otel,sql
# The tests start hundreds of processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint front-end front-end-check front-end-build bench pins

demo: .venv/ready
	$(BIN)/axiom-nb demo

# One worker more than there are cores, since many tests wait for the processes that they start.
PYTEST = $(BIN)/pytest -n $$(($$(getconf _NPROCESSORS_ONLN) + 1))
# Status 3 is an error inside pytest, which leaves tests unrun and so gives no verdict.
test: .venv/ready
	$(PYTEST) || { [ $$? = 3 ] && $(PYTEST); }

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node 20. What it builds is committed, so that users need no Node.
front-end: front-end-check front-end-build

front-end-check:
	cd extensions/widgets && npm ci && npm run check
	cd extensions/lab && npm ci && npm run check

front-end-build:
	cd extensions/widgets && npm run build
	cd extensions/lab && npm run build

# The peers need PostgreSQL and `temporal` on PATH.
# Prefect's pins conflict with ours, so it has its own environment.
bench: .venv/ready
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --group bench
	$(PYTHON) -m venv .venv/prefect
	.venv/prefect/bin/pip install --quiet "prefect>=3.9"
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Pins the newest versions that pyproject.toml allows.
pins:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]" --group dev
	$(BIN)/pip freeze --exclude-editable > requirements-dev.txt

# An editable install copies the JupyterLab extension, so a new build needs a new install.
.venv/ready: pyproject.toml requirements-dev.txt extensions/lab/prebuilt/package.json
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable ".[$(EXTRAS)]" --group dev
	touch $@
