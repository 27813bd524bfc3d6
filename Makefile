PYTHON ?= python3
VENV ?= .venv
# cpu, cuda or cu126. By default, the build of PyTorch suits this machine's GPU and driver.
TORCH_BUILD ?=
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile
comma := ,

.PHONY: install install-train install-ci serve test test-all lint bench check-catalogue check-cuda bench-cuda first-gpu-run

install: $(VENV)/.installed

install-train: $(VENV)/.installed-train

install-ci: $(VENV)/.installed-dev+triton

serve: install
	$(BIN)/dragoman serve $(ARGS)

test: $(VENV)/.installed-dev
	$(PYTEST) -m "not slow" $(ARGS)

# Also runs what is slow by nature: Ray, training, long fuzzing, the GPU backend's checks, and a first GPU run on the CPU.
test-all: $(VENV)/.installed-dev+ray+triton
	FUZZ_EXAMPLES=$${FUZZ_EXAMPLES:-20} $(PYTEST) $(ARGS)
	@$(MAKE) --no-print-directory check-cuda ARGS=

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

# Downloads real models. ARGS chooses the languages, such as de,ja or all.
check-catalogue: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks.check_catalogue $(ARGS)

check-cuda:
	@$(call with_triton,tests.cuda)

bench-cuda:
	@$(call with_triton,benchmarks.gpu)

# Checks and measures a GPU, and writes a report. ARGS chooses steps, such as 'card parity'.
first-gpu-run:
	@$(call with_triton,benchmarks.first_gpu_run)

# Runs a module with $(PYTHON) if that has the packages, as on a GPU host with no network. Otherwise it uses $(VENV).
with_triton = python='$(PYTHON)'; \
	if ! $$python -c 'import torch, triton, numba, safetensors, sentencepiece, huggingface_hub' 2>/dev/null; then \
		$(MAKE) --no-print-directory $(VENV)/.installed-triton || exit; python=$(BIN)/python; \
	fi; \
	PYTHONPATH=model:service$${PYTHONPATH:+:$$PYTHONPATH} $$python -m $(1) $(ARGS)

$(VENV)/.torch:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)
	sh deploy/install-torch.sh $(BIN)/python $(TORCH_BUILD)
	touch $@

$(VENV)/.installed: $(VENV)/.torch pyproject.toml
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Installs the package and its extras, joined by "+", in one run of pip, and records each of them as installed.
$(VENV)/.installed-%: $(VENV)/.torch pyproject.toml
	$(BIN)/python -m pip install --quiet --editable '.[$(subst +,$(comma),$*)]'
	touch $@ $(VENV)/.installed $(addprefix $(VENV)/.installed-,$(subst +, ,$*))
