PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-agents simulate chaos bench browser

demo: .venv/installed
	$(BIN)/signoff demo

test: lint browser
	$(BIN)/pytest -q -n 3 --dist loadfile --ignore tests/agents

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-agents: .venv/installed-dev
	$(BIN)/python -m tests.agents

simulate: .venv/installed-dev
	$(BIN)/python -m tests.simulation

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos

bench: browser
	$(BIN)/python -m benchmarks.footprint
	$(BIN)/python -m benchmarks.diff

# The Chromium on the PATH, else Debian's where we may install it, else Playwright's own.
browser: .venv/installed-dev
	@command -v chromium >/dev/null \
	  || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
	  || $(BIN)/playwright install chromium

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	@touch $@ .venv/installed
