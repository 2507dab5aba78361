# `make demo` and `make test` need only Python 3.11 or later. They set up .venv themselves.

PYTHON ?= python3
BIN := .venv/bin
PYTEST_FLAGS ?=
# A launch is refused on purpose where the context has changed, and is then repeated.
SANITIZER := compute-sanitizer --error-exitcode 1 --report-api-errors no

# The CUDA extra that suits NVIDIA's driver, if there is one. CUDA 13 needs driver 580 and sm_75.
CUDA_EXTRA ?= $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader \
	2>/dev/null | awk -F, 'NR == 1 && $$1 + 0 { print ($$1 + 0 >= 580 && $$2 >= 7.5) ? ",cuda13" : ",cuda12" }')

.PHONY: demo test test-all test-gpu lint docs

demo: .venv/demo.installed
	$(BIN)/python examples/pca.py

# Intel's driver is proprietary and large, so it is fetched only where there is no other.
test: SELECTION := -m "not slow"
test test-all: .venv/test.installed
	@if ! $(BIN)/anyblas devices 2>/dev/null | grep -q '^ *opencl:' && [ "$$(uname -sm)" = "Linux x86_64" ]; then \
		echo "There is no OpenCL driver, so the tests use Intel's for CPUs, from pip."; \
		$(BIN)/pip install --quiet intel-opencl-rt intel-cmplr-lib-rt; \
		export OCL_ICD_FILENAMES="$(CURDIR)/.venv/lib/libintelocl.so"; \
	fi; \
	$(BIN)/pytest -n auto $(SELECTION) $(PYTEST_FLAGS)

# It takes the active environment, since a GPU's libraries must suit its driver.
test-gpu: export PYTHONPATH := src:$(PYTHONPATH)
test-gpu: export XLA_PYTHON_CLIENT_PREALLOCATE := false
test-gpu:
	$(PYTHON) -m pytest -n auto --require=cuda,torch_gpu,cupy,jax_gpu $(PYTEST_FLAGS)
	$(SANITIZER) $(PYTHON) -m tests.kernels.exercise cuda float16 float32 complex128
	$(SANITIZER) $(PYTHON) -m pytest -q tests/conditions/test_fuzzing.py -k cuda

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/docs.installed
	$(BIN)/python -m anyblas._tools.bench.tables docs/results.json > docs/times.md
	$(BIN)/pdoc --docformat google --output-directory docs/reference \
		anyblas anyblas.torch anyblas.cublas anyblas.clblast '!anyblas\..*\._'

.venv/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*,opencl$(CUDA_EXTRA)]"
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
