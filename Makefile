PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint starter

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: setup
	@$(BIN)/edge-export --int8 $(if $(WEIGHTS),--weights "$(WEIGHTS)") --out build/demo-bundle && bundle="--bundle build/demo-bundle" \
		|| { test -z "$(WEIGHTS)" || exit 1; \
		echo "Carrying on with activity alone. For objects too: make demo WEIGHTS=path/to/yolov3-tiny.weights"; }; \
	$(BIN)/edge demo $(if $(VIDEO),"$(VIDEO)") $$bundle

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

starter: setup
	$(BIN)/edge-train simulate --seed 0 --out training/activity/starter
	$(BIN)/edge-export --int8 --detector none --activity training/activity/starter --out edge/activity/starter
