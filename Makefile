PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test gpu lint install

demo: install
	$(BIN)/dcss demo -o demo --force

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# With a GPU, every test that names no device runs on it.
gpu: install
	$(BIN)/python -c "import torch; assert torch.accelerator.is_available(), 'There is no GPU.'"
	$(BIN)/pytest
	$(BIN)/python benchmarks/warm.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.2.4 check --error-on-warnings dcss/report/page/*.js dcss/report/page/*.css

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
