# make run     a tour of the operations; also builds protein, running and spectrum in build/examples
# make energy  the example of formulas from text, as build/examples/energy
# make guide   the examples of docs/guide, as build/examples/guide_PAGE
# make test    every test that this machine can run
# make quick   builds what has changed in the formula engine, and runs its fast tests and Python's
# make sanitize  the engine's tests under AddressSanitizer and UBSan; `make test` includes it
# make wheel   the Python package, in build/dist; `make test-wheel` tests it in a new environment
# make bench   the benchmarks; `make bench-python` times the Python package on the CPU
# make sweep   times each operation over thousands of shapes on DEVICE, cpu or cuda, into build/
# make fuzz    libFuzzer on the formula engine, for FUZZ_SECONDS
# make soak    random calls from 8 threads on a GPU, for SOAK_SECONDS, after huge arrays and a full card
# make portable  compiles the tour for four generations of GPU and with clang, and NVRTC's kernels too
# make lint    the linters; `make format` mends the layout
BUILD ?= build
DEVICE ?= cpu
FUZZ_SECONDS ?= 600
ARCHITECTURES = 75 80 90 120
NVCC_HOST ?= clang++
JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_OPTIONS)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
NEED = tools/need-packages g++ cmake ninja-build libkissfft-dev
SOURCES = $(shell find bench examples include python src tests -name '*.hpp' -o -name '*.h' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')
PYTHON ?= python3
PYTHON_TOOLS = $(abspath $(BUILD))/python-tools/bin
PYTHON_HEADERS = $(BUILD)/python-tools/headers
PYTHON_READY = $(BUILD)/python-tools/ready

.PHONY: run energy guide test quick sanitize wheel test-wheel bench bench-python sweep fuzz soak portable lint lint-cpp lint-python format clean configure-tests compile-tests

run:
	$(NEED)
	$(CONFIGURE)
	$(COMPILE) --target tour protein running spectrum
	$(BUILD)/examples/tour

energy guide:
	$(NEED)
	$(CONFIGURE)
	$(COMPILE) --target $@

configure-tests: $(PYTHON_HEADERS)
	$(NEED) git libfftw3-dev libgtest-dev libgmock-dev libboost-context-dev libopenmpi-dev openmpi-bin
	$(CONFIGURE) -DTILEFOLD_TESTS=ON -DTILEFOLD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON_TOOLS)/python

compile-tests:
	$(COMPILE)

# PyTorch takes minutes to install, which the compiler need not wait for.
test: configure-tests
	$(MAKE) --no-print-directory --jobs=2 compile-tests $(PYTHON_READY)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	$(MAKE) --no-print-directory sanitize

quick: configure-tests $(PYTHON_READY)
	$(COMPILE) --target formula_test _core
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --label-regex quick

# Older sanitizers cannot map their memory under wide address randomisation.
sanitize:
	$(NEED) libgtest-dev libgmock-dev
	cmake -S . -B $(BUILD)/sanitize -G Ninja --log-level=WARNING -DTILEFOLD_TESTS=ON -DTILEFOLD_CUDA=OFF -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS='-O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'
	cmake --build $(BUILD)/sanitize --parallel $(JOBS) --target formula_test
	setarch -R ctest --test-dir $(BUILD)/sanitize --parallel $(JOBS) --output-on-failure --tests-regex formula_cpu

wheel: $(PYTHON_READY)
	$(NEED)
	$(PYTHON_TOOLS)/pip install --quiet auditwheel build patchelf
	rm -rf $(BUILD)/dist
	$(PYTHON_TOOLS)/python -m build --outdir $(BUILD)/dist
	PATH="$(PYTHON_TOOLS):$$PATH" auditwheel repair --wheel-dir $(BUILD)/dist $(BUILD)/dist/*.whl
	rm $(BUILD)/dist/*-linux_*.whl

test-wheel: wheel
	$(PYTHON) -m venv --clear $(BUILD)/installed
	$(BUILD)/installed/bin/pip install --quiet $(BUILD)/dist/*.whl hypothesis pandas pytest
	$(BUILD)/installed/bin/pytest

bench-python: configure-tests $(PYTHON_READY)
	$(COMPILE) --target _core
	$(PYTHON_TOOLS)/pip install --quiet numba
	PYTHONPATH=$(BUILD)/python $(PYTHON_TOOLS)/python bench/python/run.py cpu

sweep: configure-tests $(PYTHON_READY)
	$(COMPILE) --target _core
	test $(DEVICE) = cpu || $(PYTHON_TOOLS)/pip install --quiet cupy-cuda13x
	PYTHONPATH=$(BUILD)/python:bench/python $(PYTHON_TOOLS)/python -m sweep $(DEVICE) $(BUILD)/sweep-$(DEVICE).csv

bench:
	$(NEED)
	$(CONFIGURE)
	$(COMPILE) --target bench

fuzz:
	$(NEED) clang-22 libclang-rt-22-dev
	cmake -S . -B $(BUILD)/fuzz -G Ninja --log-level=WARNING -DTILEFOLD_FUZZ=ON -DTILEFOLD_CUDA=OFF \
	  -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=Debug \
	  -DCMAKE_CXX_FLAGS='-O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'
	cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target formula_fuzz
	cd $(BUILD)/fuzz && mkdir -p corpus && ./formula_fuzz corpus -dict=$(CURDIR)/tests/formula/fuzz.dict \
	  -max_total_time=$(FUZZ_SECONDS) -timeout=10

soak:
	$(NEED) libgtest-dev libgmock-dev
	$(CONFIGURE) -DTILEFOLD_TESTS=ON
	$(COMPILE) --target soak

portable:
	$(NEED) clang clang-22 libomp-22-dev libgtest-dev libgmock-dev
	cmake -S . -B $(BUILD)/clang -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 -DTILEFOLD_CUDA=OFF
	cmake --build $(BUILD)/clang --target tour
	cmake -S . -B $(BUILD)/portable -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=$(NVCC_HOST) -DTILEFOLD_TESTS=ON \
	  -DCMAKE_CUDA_COMPILER=nvcc -DCMAKE_CUDA_HOST_COMPILER=$(NVCC_HOST) -DCMAKE_CUDA_FLAGS=-Xcompiler=-Wno-gnu-designator \
	  -DCMAKE_CUDA_ARCHITECTURES="$$(printf '%s-real;' $(ARCHITECTURES))"
	cmake --build $(BUILD)/portable --parallel $(JOBS) --target tour nvrtc_test
	for each in $(ARCHITECTURES); do NVRTC_ARCH=$$each $(BUILD)/portable/tests/nvrtc_test --gtest_brief=1 || exit; done

lint: $(PYTHON_READY)
	$(MAKE) --no-print-directory --jobs=2 lint-cpp lint-python

lint-cpp: configure-tests
	tools/need-packages clang-format-22 clang-tidy-22 libomp-22-dev
	@clang-format-22 --dry-run --Werror $(SOURCES)
	tools/tidy $(JOBS) $(BUILD)

lint-python: $(PYTHON_READY)
	$(PYTHON_TOOLS)/ruff format --check bench python tests
	$(PYTHON_TOOLS)/ruff check bench python tests
	$(PYTHON_TOOLS)/mypy

format: $(PYTHON_READY)
	tools/need-packages clang-format-22
	@clang-format-22 -i $(SOURCES)
	$(PYTHON_TOOLS)/ruff format bench python tests

$(PYTHON_HEADERS): tests/python/requirements.txt
	tools/need-packages python3-venv python3-dev
	$(PYTHON) -m venv $(BUILD)/python-tools
	$(PYTHON_TOOLS)/pip install --quiet --no-compile --no-deps --constraint $< jaxlib nanobind
	touch $@

$(PYTHON_READY): tests/python/requirements.txt $(PYTHON_HEADERS)
	$(PYTHON_TOOLS)/pip install --quiet --no-compile --requirement $<
	touch $@

clean:
	rm -rf $(BUILD)
