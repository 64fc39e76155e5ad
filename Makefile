PYTHON ?= python3
BIN := .venv/bin
# The release that the figures in the docs were measured with. `make test TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0
# pip compiles nothing, since few of the installed modules are ever imported. Python must then be allowed to keep
# what it compiles, or each new process spends over ten seconds on torch.
unexport PYTHONDONTWRITEBYTECODE
BUILT_FROM := pyproject.toml setup.py agents/nn/encoders/lstm_kernel.c

.PHONY: demo docs figure pytest test types

demo: .venv/installed
	$(BIN)/tw-agents benchmark demo --out runs/demo
	$(BIN)/tw-agents report runs/demo

# mypy and MkDocs use one core each, so they run beside the tests and not before them.
test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(MAKE) --no-print-directory -j3 types docs pytest

types: .venv/installed-dev
	$(BIN)/mypy tw_envs agents

pytest: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

# The README's figure, from the kept results. It is drawn for a paper's column, so it is enlarged for a screen.
figure:
	$(BIN)/tw-agents report data/results/coin-lstm --out build/figure
	sed -E '/<svg /s/width="[^"]*" height="[^"]*"/width="540"/' build/figure/figure-curves.svg > docs/pictures/value-against-policy.svg

.venv/installed: $(BUILT_FROM)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile "$(TORCH)" --editable .
	touch $@

# One call of pip, so that the package is built and its dependencies are resolved once.
.venv/installed-dev: $(BUILT_FROM)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile "$(TORCH)" --editable ".[dev]"
	touch .venv/installed $@
