PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(PYTHON_VERSION) || echo python3)
BIN := .venv/bin
ENV := .venv/installed
CHECK_VERSION := -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(PYTHON_VERSION)".split("."))))'

.PHONY: reports test lint lab install

reports: $(ENV)  ## The main job, with every kind of page, on the built-in reviews
	@$(BIN)/diatom run --sentences builtin --annotation example --ablations --out reports/run

test: $(ENV)
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(ENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(ENV)
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab --ServerApp.root_dir=. notebooks/00_start.ipynb

install: $(ENV)

# An existing .venv is kept, with its packages, unless its Python is too old.
$(ENV): pyproject.toml constraints.txt .python-version
	@$(BIN)/python $(CHECK_VERSION) 2>/dev/null || { \
		$(PYTHON) $(CHECK_VERSION) || { echo "The kit needs Python $(PYTHON_VERSION) or later. Name one with PYTHON=/path/to/python." >&2; exit 1; }; \
		$(PYTHON) -m venv --clear .venv; }
	@$(BIN)/python -m ensurepip >/dev/null
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
