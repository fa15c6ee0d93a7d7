# The front door. CMake does the building; docs/contributing.md explains targets and variables.

comma := ,
BUILD ?= build$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
JOBS ?= $(shell nproc)
# Ubuntu 22.04's grpcio hangs on opening a channel, so there the tests get a Python of their own.
own_python := $(if $(shell grep -sx VERSION_CODENAME=jammy /etc/os-release),build/python)
PYTHON ?= $(or $(own_python),/usr)/bin/python3
REFERENCE_BUILD ?= build/reference
REFERENCE_PROFILE ?= release
PEERS ?= reference supraseal
TESTS ?= .
SUITES ?= tests --ignore=tests/conformance --ignore=tests/install --ignore=tests/lotus
NATS_VERSION ?= v2.15.3
NATS_SUITES ?= tests/pool/test_pool_store.py tests/pool/test_pool_restarts.py
DEMO_ARGS ?= --seal
PREFIX ?= /usr/local

export CZK_BINARY := $(abspath $(BUILD))/czk
export CZK_TEST_KEYS ?= $(abspath $(BUILD))/test-keys
export CZK_REFERENCE_KEYS ?= $(abspath $(REFERENCE_BUILD))/keys

# Only what is given is passed on, so a build folder remembers the rest.
cmake_options = $(if $(POOL),-DCZK_POOL=$(POOL)) \
	$(if $(CUDA),-DCZK_CUDA=$(CUDA)) $(if $(WERROR),-DCZK_WERROR=$(WERROR)) \
	$(if $(SANITIZE),-DCZK_SANITIZE=$(SANITIZE)) $(if $(VERIFY),-DCZK_VERIFY=$(VERIFY)) \
	$(if $(ARCHITECTURES),'-DCMAKE_CUDA_ARCHITECTURES=$(ARCHITECTURES)') $(CMAKE_ARGS)
build = cmake --build $(BUILD) --parallel $(JOBS) --target
cargo = cargo build --profile $(REFERENCE_PROFILE) --locked \
	--manifest-path tests/reference/Cargo.toml --target-dir $(REFERENCE_BUILD) $(CARGO_ARGS)
reference = $(or $(CZK_REFERENCE),$(abspath $(REFERENCE_BUILD))/$(REFERENCE_PROFILE)/czk-reference)
shape_tests = backend_vectors backend_msm_dense backend_witness groth16_prover
pytest = $(PYTHON) -m pytest $(PYTEST_ARGS)

.NOTPARALLEL:
.PHONY: all configure install package demo test test-install test-page test-gpu sanitize-gpu \
	cluster-demo test-new-nats bench-cluster reference rust supraseal conformance fuzz soak bench lint clean

all: configure
	$(build) czk

configure:
	@scripts/install-packages --check build
	@cmake -B $(BUILD) -G Ninja --log-level=NOTICE $(cmake_options)

packages-%:
	@scripts/install-packages $*

packages-test: $(own_python:=/bin/pytest)
	@scripts/install-packages test

build/python/bin/pytest:
	@scripts/install-packages test
	/usr/bin/python3 -m venv build/python
	build/python/bin/pip install --quiet pytest==7.2.1 grpcio==1.51.1 protobuf==4.21.12 h2==4.1.0

# Under sudo nothing is built, so that the build folder stays its owner's.
install: $(if $(SUDO_USER),,all)
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" scripts/install $(CZK_BINARY)

package: packages-build all
	$(build) czk-without-pool
	@scripts/package $(CZK_BINARY) $(BUILD)

demo: packages-build all
	@scripts/demo $(CZK_BINARY) $(CZK_TEST_KEYS)

cluster-demo: packages-cluster all
	@scripts/cluster-demo $(CZK_BINARY) $(CZK_TEST_KEYS)

.PHONY: lotus-miner lotus-demo test-lotus bench-lotus
# Lotus's own scheduler, for the two targets below. Unoptimized, it builds sooner.
lotus-miner:
	@command -v go >/dev/null || { echo "Lotus's scheduler needs Go 1.25.7 or later" >&2; exit 1; }
	CGO_ENABLED=1 go build -C tests/lotus/miner -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
		-ldflags='-s -w' -o $(abspath $(BUILD))/lotus-miner .

lotus-demo: packages-test all lotus-miner $(if $(CZK_REFERENCE),,reference)
	@CZK_REFERENCE=$(reference) $(PYTHON) tests/lotus/demo.py $(DEMO_ARGS)

test-lotus: packages-test all lotus-miner $(if $(CZK_REFERENCE),,reference)
	$(build) czk-simulated
	CZK_REFERENCE=$(reference) $(pytest) tests/lotus

test: packages-test all
	$(build) czk-faulty czk-simulated czk-without-pool \
		$$(ctest --test-dir $(BUILD) -N -R '$(TESTS)' 2>&1 | sed -n 's/^ *Test *#.*: //p')
	ctest --test-dir $(BUILD) --parallel $(JOBS) --timeout 900 --output-on-failure \
		--no-tests=error --tests-regex '$(TESTS)'
	$(pytest) $(SUITES)

# The quick tests of pools again, on the newest nats-server. Go builds it, unoptimised to save time.
test-new-nats: packages-test all
	@command -v go >/dev/null || { echo 'The newest nats-server needs Go' >&2; exit 1; }
	$(build) czk-simulated
	GOBIN=$(abspath $(BUILD))/nats CGO_ENABLED=0 go install -ldflags='-s -w' \
		-gcflags='github.com/...=-N -l' github.com/nats-io/nats-server/v2@$(NATS_VERSION)
	CZK_NATS_SERVER=$(abspath $(BUILD))/nats/nats-server $(pytest) $(NATS_SUITES)

test-install: packages-test all
	$(pytest) tests/install

test-page: packages-page all
	$(build) czk-simulated
	CZK_TEST_PAGE=1 $(pytest) tests/page

.PHONY: screenshot
screenshot: packages-page all
	$(build) czk-simulated
	PYTHONPATH=tests/daemon:tests/pool $(PYTHON) tests/page/screenshot.py docs/live-page.png

test-gpu:
	@nvidia-smi --list-gpus || { echo 'test-gpu needs an NVIDIA GPU and its driver' >&2; exit 1; }
	CZK_TEST_BACKENDS=cpu,cuda $(MAKE) test CUDA=ON
	$(MAKE) test-shapes-75 test-shapes-86

# The kernels as they are shaped for that compute capability, run from their PTX on any newer GPU.
# 89 and 120 have the shapes of 86.
test-shapes-%: packages-test
	$(MAKE) configure CUDA=ON BUILD=$(BUILD)/shapes-$* ARCHITECTURES=$*-virtual
	cmake --build $(BUILD)/shapes-$* --parallel $(JOBS) --target $(shape_tests)
	if nvidia-smi --query-gpu=compute_cap --format=csv,noheader | awk '$$1 * 10 < $* { exit 1 }'; then \
		for test in $(shape_tests); do CZK_TEST_BACKENDS=cuda $(BUILD)/shapes-$*/tests/$$test || exit; done; \
	else echo 'This GPU is too old to run the shapes of $*'; fi

sanitize-gpu: packages-test
	$(MAKE) configure CUDA=ON
	$(build) $$(scripts/sanitize-gpu --list)
	scripts/sanitize-gpu $(BUILD)

soak: packages-test all
	$(PYTHON) tests/soak/soak.py --json $(BUILD)/soak.json $(SOAK_ARGS)
	$(MAKE) chaos CHAOS_ARGS='--passes 3 $(CHAOS_ARGS)'

.PHONY: chaos chaos-programs
# Unoptimized, Go compiles the client in half the time.
chaos-programs: packages-test all
	@command -v go >/dev/null || { echo 'The chaos run needs Go 1.25 or later' >&2; exit 1; }
	$(build) czk-faulty czk-simulated
	go build -C tests/chaos/curio -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
		-tags grpcnotrace -ldflags=-s -o $(abspath $(BUILD))/czk-curio .

chaos: chaos-programs
	$(PYTHON) tests/chaos/chaos.py --json $(BUILD)/chaos.json --logs $(BUILD)/chaos-logs $(CHAOS_ARGS)

rust:
	@command -v cargo >/dev/null || { echo 'The reference needs Rust 1.87 or later' >&2; exit 1; }

reference: rust
	$(cargo)

# For this machine's GPU, or for another with NVCC_APPEND_FLAGS=-arch=sm_90.
supraseal: rust
	PATH="$$PATH:$(or $(CUDA_HOME),/usr/local/cuda)/bin" $(cargo) --package czk-supraseal --features gpu

conformance: packages-test all $(if $(CZK_REFERENCE),,reference)
	CZK_REFERENCE=$(reference) $(pytest) $(if $(FULL),,-m 'not slow') tests/conformance

fuzz: packages-fuzz configure
	$(build) czk-fuzz
	JOBS=$(JOBS) tests/fuzz/run $(BUILD)/czk-fuzz $(BUILD)/fuzz $(FUZZ_TARGETS)

bench: packages-test all $(PEERS)
	CZK_REFERENCE=$(reference) $(PYTHON) bench/run.py $(BENCH_ARGS)

bench-cluster: packages-test all
	$(build) czk-simulated
	$(PYTHON) bench/cluster.py $(BENCH_ARGS)

bench-lotus: packages-test all
	$(build) czk-simulated
	$(PYTHON) bench/lotus.py $(BENCH_ARGS)

lint: packages-lint configure
	$(build) czk_protocol czk_build_info
	scripts/lint $(BUILD) $(LINTERS)

# Keys and the reference take minutes to make, so they stay.
clean:
	cmake --build $(BUILD) --target clean
