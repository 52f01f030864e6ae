BIN := .venv/bin
OUT ?= demo-output
MAILROOM ?= $(HOME)/mailroom
CACHE ?= $(HOME)/.cache/pss/readings
# Handed over in the environment, so that any file name stays a name.
override SCAN := $(value SCAN)
export SCAN OUT MAILROOM

.PHONY: install demo mailroom test test-fast lint model

install:
	@deploy/setup.sh

demo: install
	@$(BIN)/python -m deploy.demo "$$OUT" $${SCAN:+"$$SCAN"}

mailroom: install
	@mkdir -p "$$MAILROOM/scans/double-sided"
	@echo "Scan to $$MAILROOM/scans. The documents land in $$MAILROOM/documents."
	@$(BIN)/pss up --inbox "$$MAILROOM/scans" --out "$$MAILROOM/documents" \
		--filed "$$MAILROOM/documents" --data "$$MAILROOM/data" \
		--name "{type}/{date} {title}" --searchable

test:
	@deploy/setup.sh --tests
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test-fast:
	@deploy/setup.sh --tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/unit

lint:
	@deploy/setup.sh --dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the shipped model from CORPUS: folders, with a subfolder for each family of sources.
model:
	@deploy/setup.sh --dev
	$(BIN)/pss train $(or $(CORPUS),$(error give CORPUS=folders)) --from-scratch \
		--cache "$(CACHE)" --out pss_inference/shipped
