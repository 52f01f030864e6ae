BIN := .venv/bin
OUT ?= demo-output
CACHE ?= $(HOME)/.cache/pss/readings
# Handed over in the environment, so that any file name stays a name.
override SCAN := $(value SCAN)
export SCAN OUT

.PHONY: install demo test test-fast lint model

install:
	@deploy/setup.sh

demo: install
	@$(BIN)/python -m deploy.demo "$$OUT" $${SCAN:+"$$SCAN"}

test:
	@deploy/setup.sh --tests
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test-fast:
	@deploy/setup.sh --tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/unit

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the shipped model from CORPUS: folders, with a subfolder for each family of sources.
model: install
	$(BIN)/pss train $(or $(CORPUS),$(error give CORPUS=folders)) --from-scratch \
		--cache "$(CACHE)" --out pss_inference/shipped
