PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
DEBIAN_PACKAGES := g++ cmake pkg-config libzmq3-dev libmsgpack-dev librust-zmq-dev librust-rmp-dev \
  libjeromq-java libmsgpack-java iproute2 \
  $(if $(shell command -v javac),,default-jdk-headless) $(if $(shell command -v npm),,npm) \
  $(if $(shell command -v cargo),,cargo rust-clippy rustfmt)

.PHONY: demo test quick quick-tests lint bench soak toolchains clean

demo: .venv/base
	$(BIN)/glue run c51-intrinsic chain episodes -e n=50

# Compiled first, because the tests start thousands of interpreters.
test: lint toolchains
	$(BIN)/python -m compileall -q glue agents environments experiments
	$(BIN)/pytest -n 3 --dist loadgroup

# The two halves run side by side.
quick: .venv/dev
	$(MAKE) --no-print-directory -j2 lint quick-tests

quick-tests:
	$(BIN)/pytest -n 2 -q -m quick

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench toolchains
	$(BIN)/python -m benchmarks $(ONLY)

soak: .venv/bench
	$(BIN)/python -m benchmarks soak

.venv/base: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/dev .venv/bench: .venv/%: .venv/base
	$(INSTALL) '.[$*]'
	touch $@

# Where there is no apt, the tests that need a missing tool are skipped, except in CI.
toolchains:
	@if command -v apt-get >/dev/null && \
	    [ "$$(dpkg-query -W -f '$${Status}\n' $(DEBIAN_PACKAGES) 2>&1 | sort -u)" != "install ok installed" ]; then \
	  $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
	    apt-get install -y -qq --no-install-recommends $(DEBIAN_PACKAGES) \
	  || echo "Could not install $(DEBIAN_PACKAGES)"; \
	fi

clean:
	rm -rf .venv build dist *.egg-info .*_cache .hypothesis
