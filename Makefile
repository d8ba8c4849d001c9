PYTHON ?= python3

.PHONY: demo docs test benchmark gpu-check

demo: .venv/.base
	.venv/bin/gpu-discrim search examples/breast_cancer.csv --label diagnosis \
		--criterion split --strategy exhaustive

# Strict: a broken link or anchor fails. The site is in site/.
docs: .venv/.docs
	.venv/bin/zensical build --strict --clean

test: .venv/.dev docs
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy gpu_discrim
	.venv/bin/lint-imports --no-cache
	.venv/bin/hadolint Dockerfile
	.venv/bin/pytest --numprocesses auto --maxprocesses 4

benchmark: .venv/.dev
	.venv/bin/python -m benchmarks

# Installs nothing: it uses the machine's own Python, and fails if that lacks a package or a GPU.
gpu-check:
	$(PYTHON) -m benchmarks.gpu --with-tests

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

.venv/.docs: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable '.[docs]'
	touch $@ .venv/.base

.venv/.dev: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable '.[dev,docs]'
	touch $@ .venv/.base .venv/.docs
