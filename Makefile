PYTHON ?= python3
VENV ?= .venv
PINS ?=
WITH ?=
# The path of uv, which installs faster than pip but ignores pip's configuration.
UV ?=
# Many tests wait for a server, so one more worker than cores keeps all cores busy.
WORKERS ?= $(shell expr $$(nproc) + 1)
DATA ?= ../shared
BIN = $(VENV)/bin
INSTALL = $(if $(UV),$(UV) pip install --python $(BIN)/python,$(BIN)/pip install --no-compile) --quiet
# The workers already use every core, so thread pools only add overhead.
PYTEST = OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 $(BIN)/pytest
BENCH = OPENBLAS_NUM_THREADS=1 $(VENV)-peers/bin/python -m transom.benchmarks
PRODUCT_BENCH = OPENBLAS_NUM_THREADS=1 $(BIN)/python -m transom.benchmarks
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL = $(AS_ROOT) apt-get update -qq && $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq

# Packages are installed without bytecode. Unless the first import writes it, every process compiles them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-server test test-extended quick lint bench tables peers docs mosquitto

demo: $(VENV)/.with-product
	$(BIN)/transom demo

demo-server: $(VENV)/.with-server mosquitto
	$(BIN)/transom demo --fleet --open

test: $(VENV)/.with-test $(WITH:%=$(VENV)/.with-%) mosquitto
	$(PYTEST) --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder -m 'not extended' $(TESTS)

test-extended:
	$(MAKE) test TESTS='-m extended'

quick: $(VENV)/.with-test
	$(PYTEST) --numprocesses auto --dist loadfile -m 'not (slow or extended or broker or browser or camera or footage or postgres)'

lint: $(VENV)/.with-lint $(VENV)/.with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The baselines depend on a second OpenCV package, so they have their own environment.
peers:
	$(MAKE) VENV=$(VENV)-peers $(VENV)-peers/.with-peers

bench: peers $(VENV)/.with-postgres mosquitto
	$(BENCH).performance.baseline_comparison $(DATA) $(PAGE:%=--page %)
	$(PRODUCT_BENCH).performance.speed $(DATA) $(PAGE:%=--page %)
	$(PRODUCT_BENCH).reliability.resource_usage $(DATA)/footage/bus_front_b.json --only footprint day $(PAGE:%=--page %)
	$(PRODUCT_BENCH).performance.report

tables: peers
	$(BENCH).accuracy.detectors $(DATA) --page docs/detectors.md
	$(BENCH).accuracy.trackers $(DATA) --page docs/trackers.md

docs: $(VENV)/.with-product
	$(BIN)/python -m transom.tools.reference > docs/reference.md

mosquitto:
	@PATH="$$PATH:/usr/sbin"; command -v mosquitto >/dev/null && command -v mosquitto_sub >/dev/null || { \
		echo "Mosquitto is missing. Installing the packages mosquitto and mosquitto-clients."; \
		$(APT_INSTALL) mosquitto mosquitto-clients; }

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { \
		echo "Python cannot make environments here. Installing the package python3-venv."; \
		$(APT_INSTALL) python3-venv; }
	$(PYTHON) -m venv $(if $(UV),--without-pip) $(VENV)
	$(if $(UV),$(INSTALL) pip)

$(VENV)/.with-product: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable . $(PINS)
	@touch $@

# `make test WITH=cameras` needs the packages in .ci/packages. The tests only read picamera2's source.
$(VENV)/.with-cameras: pyproject.toml | $(VENV)/.with-test
	$(INSTALL) --editable '.[cameras]' $(PINS)
	$(INSTALL) --no-deps picamera2
	@touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[$*]' $(PINS)
	@touch $@

include tests/trials.mk
