PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install install-train serve test lint bench check-cuda bench-cuda

install: $(VENV)/.installed

install-train: $(VENV)/.installed-train

serve: install
	$(BIN)/dragoman serve $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

check-cuda:
	@$(call with_triton,tests.cuda)

bench-cuda:
	@$(call with_triton,benchmarks.gpu)

# Runs a module with the Python at hand if that has what it needs, as on a GPU host with no network; or else in .venv.
with_triton = python='$(PYTHON)'; \
	if ! $$python -c 'import torch, triton, numba, safetensors, sentencepiece, huggingface_hub' 2>/dev/null; then \
		$(MAKE) --no-print-directory $(VENV)/.installed-triton || exit; python=$(BIN)/python; \
	fi; \
	PYTHONPATH=model:service$${PYTHONPATH:+:$$PYTHONPATH} $$python -m $(1) $(ARGS)

$(VENV)/.torch:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)
	sh deploy/install-torch.sh $(BIN)/python
	touch $@

$(VENV)/.installed: $(VENV)/.torch pyproject.toml
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
