PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-rifflebox
	@$(BIN)/rifflebox demo

# Pass pytest's own arguments as ARGS, such as: make test ARGS='-k ledger'
test: .venv/has-dev-tools
	$(BIN)/pytest $(ARGS)

lint: .venv/has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Rifflebox needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/has-rifflebox: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-dev-tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/has-rifflebox
