PYTHON ?= python3
# The folder with the evaluation data (docs/development.md). Tests that need it skip without it.
DATA ?=
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo demo-kafka test lint schemas replay eval

demo: $(INSTALLED)
	$(BIN)/wardstream demo

demo-kafka: $(INSTALLED)
	$(BIN)/python -m devtools.broker $(BIN)/wardstream demo --kafka '{}'

test: $(INSTALLED)
	$(BIN)/pytest -q $(if $(DATA),--data="$(DATA)")

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: $(INSTALLED)
	$(BIN)/python -m devtools.schemas

replay: $(INSTALLED)
	$(BIN)/python -m benchmarks.kill_replay --data "$(DATA)"

eval: $(INSTALLED)
	$(BIN)/python -m benchmarks.evaluate --data "$(DATA)"

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "wardstream needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv (about 1.4 GB, once)."
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@
