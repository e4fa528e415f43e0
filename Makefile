PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint reference services services-stop soak-test stream-benchmark

demo: .venv/has-rifflebox
	@$(BIN)/rifflebox demo

# Pass pytest's own arguments as ARGS, such as: make test ARGS='-k ledger'
test: .venv/has-dev-tools
	$(BIN)/pytest $(ARGS)

# Apache Kafka, PostgreSQL and llama.cpp on loopback, which the tests then use.
services: .venv/has-dev-tools
	@$(BIN)/python -m tests.services start

services-stop: .venv/has-dev-tools
	@$(BIN)/python -m tests.services stop

# These two start servers of their own. They send FEEDBACK, or without it the bundled example many times over.
FEEDBACK ?= $(wildcard ../shared/data/streams/threads_reviews.csv)

soak-test: .venv/has-dev-tools
	$(BIN)/python -m tests.soak $(FEEDBACK) $(ARGS)

stream-benchmark: .venv/has-dev-tools
	$(BIN)/python -m benchmarks.stream $(FEEDBACK) $(ARGS)

lint: .venv/has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# Writes docs/reference/ from the code.
reference: .venv/has-rifflebox
	$(BIN)/python -m docs.generate

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Rifflebox needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/has-rifflebox: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-dev-tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/has-rifflebox
