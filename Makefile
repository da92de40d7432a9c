PYTHON ?= python3
# The folder with the evaluation data (docs/development.md). Tests that need it skip without it.
DATA ?=
# More than two cores' worth, since the tests often wait.
WORKERS ?= 4
BIN := .venv/bin
INSTALLED := .venv/.installed
# An environment of its own, so that `make test` never needs torch.
TORCH_ENV ?= .cache/torch-env
CLAUDE_CODE_VERSION := 2.1.358
CLAUDE_CODE := .cache/hosts/claude-code-$(CLAUDE_CODE_VERSION)
CODEX := .cache/hosts/codex-0.177.3
GEMINI := .cache/hosts/gemini-0.72.0
OPENCODE := .cache/hosts/opencode-1.19.5
OPENCLAW := .cache/hosts/openclaw-2026.9.6
# For OpenClaw: a folder with bin/node, of version 24.16 or later.
NODE_24 ?= .cache/hosts/node-24
NPM_INSTALL := npm install --ignore-scripts --no-package-lock --no-audit --no-fund
TYPESCRIPT := packaging/npm/node_modules/.installed
GO_AGENT := examples/go-agent
GO := CGO_ENABLED=0 go -C $(GO_AGENT)
MCP_SERVERS_VERSION := 2026.8.31
MCP_SERVERS := .cache/hosts/mcp-servers-$(MCP_SERVERS_VERSION)

.PHONY: demo demo-kafka test test-quick test-hosts test-torch lint schemas replay chaos bench eval

demo: $(INSTALLED)
	$(BIN)/wardstream demo

demo-kafka: $(INSTALLED)
	$(BIN)/python -m devtools.broker $(BIN)/wardstream demo --kafka '{}'

# The tests start hundreds of processes. Where Python may not write byte code, each would compile the package again.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q wardstream
	$(BIN)/pytest -q -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(if $(DATA),--data="$(DATA)")

# The rules, the configuration and the formats: no broker, browser or model.
test-quick: $(INSTALLED)
	$(BIN)/pytest -q -n 2 tests/policy tests/topics tests/config tests/service/test_policy_file.py \
	  tests/ledger/test_chain.py tests/ledger/test_merkle.py tests/ledger/test_notes.py

test-hosts: export OPENCODE_PREFIX := $(OPENCODE)
test-hosts: export OPENCLAW_PREFIX := $(OPENCLAW)
test-hosts: export NODE_PREFIX := $(NODE_24)
test-hosts: $(OPENCODE)/.installed $(OPENCLAW)/.installed $(NODE_24)/bin/node
test-hosts: $(INSTALLED) $(CLAUDE_CODE)/.installed $(MCP_SERVERS)/.installed
	MCP_SERVERS_PREFIX="$(MCP_SERVERS)" CLAUDE_CODE_PREFIX="$(CLAUDE_CODE)" $(BIN)/pytest -q tests/real_hosts

test-hosts: export CODEX_PREFIX := $(CODEX)
test-hosts: export GEMINI_PREFIX := $(GEMINI)
test-hosts: $(CODEX)/.installed $(GEMINI)/.installed

.cache/hosts/codex-%/.installed:
	$(NPM_INSTALL) --prefix "$(@D)" @openai/codex@$*
	touch $@

.cache/hosts/gemini-%/.installed:
	$(NPM_INSTALL) --prefix "$(@D)" @google/gemini-cli@$*
	touch $@

$(CLAUDE_CODE)/.installed:
	npm install --ignore-scripts --no-package-lock --no-audit --no-fund --prefix "$(CLAUDE_CODE)" \
	  @anthropic-ai/claude-code@$(CLAUDE_CODE_VERSION)
	touch $@

.cache/hosts/opencode-%/.installed:
	$(NPM_INSTALL) --prefix "$(@D)" opencode-ai@$*
	touch $@

.cache/hosts/openclaw-%/.installed:
	$(NPM_INSTALL) --prefix "$(@D)" openclaw@$*
	touch $@

$(NODE_24)/bin/node:
	micromamba create -qy -p "$(abspath $(NODE_24))" -c conda-forge 'nodejs>=24.16,<25'

$(TYPESCRIPT): packaging/npm/package.json
	$(NPM_INSTALL) --prefix packaging/npm
	touch $@

$(MCP_SERVERS)/.installed:
	npm install --ignore-scripts --no-package-lock --no-audit --no-fund --prefix "$(MCP_SERVERS)" \
	  @modelcontextprotocol/server-everything@$(MCP_SERVERS_VERSION) @modelcontextprotocol/server-filesystem@$(MCP_SERVERS_VERSION)
	touch $@

test-torch: $(TORCH_ENV)/bin/python
	$< -m pip install -q -c constraints.txt -e '.[torch,train,dev]'
	$< -c 'import onnx, torch, transformers'  # The tests would skip if these were broken.
	$< -m pytest -q tests/classifier/test_pretrained.py tests/classifier/test_fitting.py

# PyPI's torch is a CUDA build of several GB; conda-forge's is far smaller.
$(TORCH_ENV)/bin/python:
	if command -v micromamba >/dev/null; then \
	  micromamba create -qy -p "$(abspath $(TORCH_ENV))" -c conda-forge python=3.11 pip pytorch-cpu; \
	else $(PYTHON) -m venv "$(TORCH_ENV)"; fi

.cache/go-agent: $(wildcard $(GO_AGENT)/*)
	$(GO) build -buildvcs=false -o "$(abspath $@)"

lint: $(INSTALLED) .cache/go-agent $(TYPESCRIPT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(GO) vet
	gofmt -d $(GO_AGENT)
	npm --prefix packaging/npm run -s lint

schemas: $(INSTALLED) $(TYPESCRIPT)
	$(BIN)/python -m devtools.schemas
	npm --prefix packaging/npm run -s types

replay: $(INSTALLED)
	$(BIN)/python -m benchmarks.kill_replay --data "$(DATA)"

chaos: $(INSTALLED)
	$(BIN)/python -m chaos $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(if $(DATA),--data="$(DATA)") $(ARGS)

eval: $(INSTALLED)
	$(BIN)/python -m benchmarks.agentdyn --data "$(DATA)"
	$(BIN)/python -m benchmarks.evaluate --data "$(DATA)"
	$(BIN)/python -m benchmarks.cutting --data "$(DATA)"
	$(BIN)/python -m benchmarks.airline --data "$(DATA)"

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "wardstream needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv (about 1.4 GB, once)."
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@
