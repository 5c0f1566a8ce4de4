export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: setup demo test lint bench model lock

setup: .venv/installed

.venv/installed: .python-version pyproject.toml requirements.lock
	python$(shell cat .python-version) -m venv --clear .venv
	.venv/bin/pip install --quiet uv
	.venv/bin/uv pip install --quiet --python .venv --compile-bytecode -r requirements.lock -e .
	touch $@

demo: setup
	.venv/bin/barehand-flows run

test: setup
	.venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: demo
	.venv/bin/python benchmarks/speed.py

# HANDS is the photo collection that docs/model-card.md lists.
model: setup
	.venv/bin/python model/train.py "$(HANDS)" .scratch/model

lock:
	.venv/bin/uv pip compile --quiet --upgrade --universal --python-version 3.14 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.lock
