PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
UV := .tools/$(BIN)/uv
RUN := $(UV) run --locked --quiet

.PHONY: run test lint demo test-model soak bench

run: $(UV) ## Start Rota.
	$(RUN) rota up

test: $(UV) ## Run the tests.
	$(RUN) pytest -n 2 --dist loadfile

lint: $(UV) ## Check style, types and layers.
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

demo: $(UV) ## Show a routine that is edited on one device and runs on another.
	$(RUN) python -m tests.demo

test-model: $(UV) ## Run the tests that need the embedded model, which is downloaded.
	$(RUN) pytest -m model -s

soak: $(UV) ## Simulate 100,000 seeds, or SEEDS=N.
	$(RUN) python -m tests.sim.soak $(SEEDS)

bench: $(UV) ## Measure Rota beside its peers.
	$(RUN) python -m tests.bench

$(UV):
	$(PYTHON) -m venv .tools
	.tools/$(BIN)/python -m pip install --quiet uv==0.14.0
