PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

.PHONY: demo test lint programs

# The example needs a repository of its own, so it is judged in a temporary copy.
demo: .venv/installed
	@folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cp -R examples/billing_api/. "$$folder" && cd "$$folder" \
	&& git init -q -b main && git add -A \
	&& git -c user.name=demo -c user.email=demo@example.com -c commit.gpgsign=false commit -q -m "Billing service" \
	&& env -u GITHUB_ACTIONS -u GITLAB_CI "$(BIN)/sdd" matrix matrix.yaml

test: .venv/installed
	"$(BIN)/pytest" -n auto --dist worksteal

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

programs:
	@PYTHON="$(PYTHON)" scripts/system-packages

.venv/installed: pyproject.toml | programs
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --editable ".[dev]"
	touch $@
