# Each target sets up what it needs, and repeats only what is out of date.

PYTHON ?= $(shell for p in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
WORKERS ?= 3

BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
WEB := services/gateway/web
PAGE := services/gateway/pibus_gateway/static/index.html
MODULES := $(WEB)/node_modules/.installed
# Folders are listed too: deleting a file changes only its folder.
PAGE_SOURCES := $(shell find $(WEB)/* -name node_modules -prune -o -print)
# The Node that runs pi also builds the page, so an old system Node does no harm.
NPM = node=$$($(BIN)/pibus install --node) && PATH="$${node%/*}:$$PATH" npm --prefix $(WEB)
# A `make` that the agent runs must not take itself for a part of this one.
LAUNCH := exec env -u MAKEFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u MFLAGS -u ARGS

.PHONY: run demo install dev chromium test test-installs faults lint format lock types screenshots
.PHONY: tools asyncapi check-wheels
.PHONY: test-fast test-model test-nats test-outside test-packages test-pi test-python bench
.DELETE_ON_ERROR:

run: install
	@$(LAUNCH) $(BIN)/pibus $(ARGS)

demo: install
	@$(LAUNCH) $(BIN)/python -m tests.support.demo $(ARGS)

install: .venv/.installed $(PAGE)
	@$(BIN)/pibus install >/dev/null

dev: install .venv/.installed-dev

test: dev chromium tools
	$(NPM) test
	$(BIN)/pytest -n $(WORKERS) $(ARGS)

# The tests that start no process.
test-fast: dev
	$(BIN)/pytest --fast $(ARGS)

# What depends on nats-server, on the newest there is.
test-nats: dev tools
	folder=$$($(BIN)/python -m tests.support.newest_nats) && PATH="$$folder:$$PATH" \
		$(BIN)/pytest -n $(WORKERS) tests/deploy/test_cluster.py tests/deploy/test_outside_nats.py \
		tests/durability --ignore tests/durability/test_law.py tests/cli/test_healing.py \
		tests/runtime/test_bus.py tests/runtime/test_nats_files.py $(ARGS)

# The last commit on conda-forge's newest Python, as a user who is not root. Needs micromamba.
test-python: dev chromium tools
	$(BIN)/python -m tests.support.newest_python -n $(WORKERS) $(ARGS)

# A chat with SmolLM2 in llama.cpp, past its window. Needs micromamba, and 1.5 GB of disk.
test-model: dev
	$(BIN)/pytest tests/outside/real_model.py $(ARGS)

# Installs the last commit outside the checkout, from a wheel and from a git URL.
test-installs: dev chromium
	$(BIN)/pytest tests/cli/installs.py $(ARGS)

# A seeded run of 500 kills, freezes and dropped links. `make faults ARGS="--seed 2"` is another.
faults: dev
	$(BIN)/python -m tests.durability.faults $(ARGS)

# Against what others wrote. PEER is a checkout of pi-web-chat.
test-outside: dev chromium
	PEER="$(PEER)" $(BIN)/pytest tests/outside/openapi.py tests/outside/peer_page.py $(ARGS)

# Popular pi packages on a phone-sized page. Screenshots go to .venv/packages/screenshots.
PACKAGES ?= pi-subagents @aliou/pi-processes pi-mcp-adapter
test-packages: dev chromium
	$(NPM) install --prefix "$$PWD/.venv/packages" --ignore-scripts --legacy-peer-deps $(PACKAGES)
	$(BIN)/pytest tests/outside/packages.py $(ARGS)

# The tests that depend on pi, on the oldest pi that pibus accepts and on the newest there is.
# pi 0.87 needs minutes to read a command of 64 MB, and does not warn of a model that is gone.
PI_VERSIONS ?= 0.87.1 latest
test-pi: dev
	@set -e; for version in $(PI_VERSIONS); do \
		folder="$$PWD/.venv/pi-$$version"; \
		$(NPM) install --prefix "$$folder" --ignore-scripts @earendil-works/pi-coding-agent@$$version; \
		PI_BIN="$$folder/node_modules/.bin/pi" $(BIN)/pytest -n $(WORKERS) \
			tests/runner tests/link tests/durability tests/compactor tests/indexer \
			-k 'not 64_mb and not wrong_at_the_start' $(ARGS); \
	done

bench: dev chromium
	$(BIN)/python -m benchmarks $(ARGS)

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run lint
	$(NPM) run typecheck

format: dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(NPM) run lint -- --write

asyncapi: .venv/.installed
	$(BIN)/python proto/write_asyncapi.py

types: .venv/.installed
	$(BIN)/python $(WEB)/scripts/generate_types.py

screenshots: dev chromium
	$(BIN)/python -m tests.page.screenshots docs/images

chromium: dev
	@$(BIN)/python -m tests.support.chromium

# nginx, systemd-analyze, docker-compose, kubectl and the newest nats-server, which check deploy/.
tools: dev
	@$(BIN)/python -m tests.support.tools

# After a change of dependencies in pyproject.toml. `make lock ARGS=--upgrade` moves every pin.
LOCK = $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--custom-compile-command 'make lock' --group build pyproject.toml $(ARGS)
lock: $(BIN)/uv
	$(LOCK) --extra dev -o requirements-dev.txt
	$(LOCK) --constraints requirements-dev.txt --no-annotate -o requirements.txt
	@$(MAKE) --no-print-directory check-wheels

# Nobody needs a compiler. The two exceptions are plain Python, and published only as source.
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-apple-darwin aarch64-apple-darwin
check-wheels: $(BIN)/uv
	@set -e; for platform in $(PLATFORMS); do for python in 3.11 3.12 3.13 3.14; do \
		echo "Wheels for Python $$python on $$platform"; \
		$(BIN)/uv pip install --quiet --dry-run --target .venv/no-packages -r requirements.txt \
			--python-version $$python --python-platform $$platform \
			--only-binary :all: --no-binary http-ece --no-binary nkeys; \
	done; done

$(BIN)/uv: | $(BIN)/pip
	$(PIP) install --quiet uv

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "pibus needs Python 3.11 or newer, and found none." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing Python packages into .venv ..."
	@$(PIP) install --quiet --require-hashes -r requirements.txt
	@HATCH_BUILD_NO_HOOKS=1 $(PIP) install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

.venv/.installed-dev: requirements-dev.txt | .venv/.installed
	@echo "Installing the development tools into .venv ..."
	@$(PIP) install --quiet --require-hashes -r requirements-dev.txt
	@touch $@

# `npm ci` would delete node_modules first. Both follow the lock file.
$(MODULES): $(WEB)/package.json $(WEB)/package-lock.json | .venv/.installed
	@echo "Installing the page's packages ..."
	@$(NPM) $(if $(wildcard $(WEB)/node_modules),install --no-save,ci) --include=dev
	@touch $@

$(PAGE): $(MODULES) $(PAGE_SOURCES)
	@echo "Building the page ..."
	@$(NPM) run build
	@touch $@
