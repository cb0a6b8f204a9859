PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# Tests start many processes, each of which would otherwise compile the whole package.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve test test-slow test-train test-interop audit bench soak lint types

serve: .venv/.runtime
	$(BIN)/blueteam serve

test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

test-slow: .venv/.dev
	$(BIN)/pytest -q -n 2 -m slow

test-train: .venv-train/.train
	.venv-train/bin/pytest -q -m train tests/training/test_trl.py

# Each of the other clients is installed, on first use, in an environment of its own.
test-interop: .venv/.dev
	$(BIN)/pytest -q -m slow tests/interop

audit: .venv/.dev
	$(BIN)/blueteam audit -n 10
	$(BIN)/blueteam audit -n 10 --tasks siem/hunt@1,siem/hunt@4

bench: .venv/.dev
	$(BIN)/python -m blueteam_env.benchmarks.speed
	$(BIN)/python -m blueteam_env.benchmarks.memory
	$(BIN)/python -m blueteam_env.benchmarks.hunts
	$(BIN)/python -m blueteam_env.benchmarks.imports.logs
	$(BIN)/python -m blueteam_env.benchmarks.packet_enterprise
	$(BIN)/python -m blueteam_env.benchmarks.host_enterprise
	$(BIN)/python -m blueteam_env.benchmarks.gateway_enterprise

soak: .venv/.dev
	$(BIN)/python -m blueteam_env.benchmarks.soak

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy names a package after its folder, so it is shown the checkout under the package's name.
types: .venv/.dev
	mkdir -p .venv/types && ln -sfn "$(CURDIR)" .venv/types/blueteam_env
	cd .venv/types && ../bin/mypy --config-file blueteam_env/pyproject.toml -p blueteam_env

# An environment made by `uv sync` has no pip, hence ensurepip.
.venv/.pip:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m ensurepip >/dev/null
	touch $@

.venv/.runtime: pyproject.toml constraints.txt | .venv/.pip
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/.pip
	$(PIP) --editable '.[dev]'
	touch $@ .venv/.runtime

.venv-train/.train: pyproject.toml constraints.txt constraints-train.txt
	$(PYTHON) -m venv .venv-train
	.venv-train/bin/python -m pip install --quiet --constraint constraints.txt \
		--constraint constraints-train.txt --editable '.[train]' hypothesis pytest
	touch $@
