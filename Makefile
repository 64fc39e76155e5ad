PYTHON ?= python3
BIN := .venv/bin
# The release that the figures in the docs were measured with. `make test TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0

.PHONY: demo test

demo: .venv/installed
	$(BIN)/tw-agents benchmark demo --out runs/demo
	$(BIN)/tw-agents report runs/demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy tw_envs agents
	$(BIN)/pytest -q -n 2 --dist loadgroup

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile "$(TORCH)" --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@
