PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
TORCH := torch==2.13.0
SOURCES := pyproject.toml CMakeLists.txt $(shell find native -type f)
# The folders of tests that `make quick` runs, and the slow files in them that it leaves out.
QUICK := cli crf data features kernels layers model release runtime scoring
SLOW := model/test_saving.py cli/test_main.py cli/test_streams.py crf/test_graphs.py crf/test_native.py \
	crf/test_triton.py \
	data/read/formats/test_damaged_columns.py data/read/formats/test_damaged_spans.py

.PHONY: demo quick test lint sanitize programs apt

demo: .venv/base.done
	$(BIN)/chaintag tag en --text "Boeing opened an office in Lisbon on Monday."
	$(BIN)/chaintag train examples/train.conll --dev examples/dev.conll --out runs/demo --overwrite
	$(BIN)/chaintag evaluate runs/demo examples/dev.conll
	$(BIN)/chaintag tag runs/demo --text "Bayer opened an office in Lisbon."

quick: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	EXAMPLES=4 $(BIN)/pytest -q $(addprefix tests/,$(QUICK)) $(addprefix --ignore=tests/,$(SLOW))

test: lint sanitize programs
	$(BIN)/pytest -q

lint: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests of the native core, on a second build under AddressSanitizer and UBSan. `python -S` keeps
# the ordinary build off the path, and the runtime must be loaded before Python, which was built without it.
# That runtime is GCC's, so the step is left out under Clang.
sanitize: .venv/test.done
ifeq ($(shell uname -s)$(findstring clang,$(shell $(CXX) --version)),Linux)
	$(PIP) install --no-deps --upgrade --target build/sanitized . \
		-C build-dir=build/sanitizing -C cmake.define.CHAINTAG_SANITIZE=ON
	PYTHONPATH=build/sanitized:models/en:$$(echo .venv/lib/python*/site-packages) ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(BIN)/python -S -m pytest -q --capture=sys -m native
endif

# Each extra alone in a clean environment, with the newest packages that it allows. Run it before a release.
.PHONY: extras
extras: programs
	$(PYTHON) tests/extras.py

# Other machines under emulators, and the oldest and newest stacks. Both need micromamba.
.PHONY: cross versions
cross: .venv/platforms.done
	$(MAKE) apt PACKAGE="g++-aarch64-linux-gnu qemu-user wine"
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m tests.platforms.cross

versions: .venv/platforms.done programs
	$(BIN)/python -m tests.platforms.versions

# On a machine with an NVIDIA GPU: the tests that need one, and the CRF layer's benchmark.
.PHONY: gpu
gpu: .venv/test.done
	$(BIN)/python -c "import torch, triton; print(torch.cuda.get_device_name())"
	$(BIN)/pytest -q tests/crf tests/nn/test_device.py -k cuda
	$(BIN)/python -m benchmarks.speed.gpu

# The tests drive a browser, and Spark needs Java.
programs:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| $(MAKE) apt PACKAGE=chromium
	@command -v java >/dev/null || $(MAKE) apt PACKAGE=default-jre-headless

apt:
	if command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then apt-get update -qq && apt-get install -qqy $(PACKAGE); \
	else echo "Install $(PACKAGE), or the tests that need it are skipped."; fi

# On Linux, PyPI's PyTorch brings gigabytes of CUDA. Without a GPU, take the CPU build: from where pip
# already looks, or else from PyTorch's own index.
.venv/torch.done:
	$(PYTHON) -m venv .venv
	$(PIP) install --upgrade pip
	if [ "$$(uname -s)" != Linux ] || nvidia-smi >/dev/null 2>&1; then $(PIP) install $(TORCH); \
	else $(PIP) install $(TORCH)+cpu 2>/dev/null \
		|| $(PIP) install $(TORCH)+cpu --index-url https://download.pytorch.org/whl/cpu; fi
	touch $@

.venv/base.done: $(SOURCES)
	$(PYTHON) -m venv .venv
	$(PIP) install --editable . --editable models/en
	touch $@

# .venv/NAME.done stands for the package with that extra, and the English model.
.venv/%.done: .venv/torch.done $(SOURCES)
	$(PIP) install --editable ".[$*]" --editable models/en
	touch $@
