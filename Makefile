# Rust alone is enough for `build`, `test`, `install` and `dist`. The other targets install
# TensorFlow and their tools under .oracles.

PREFIX ?= /usr/local
PYTHON := $(CURDIR)/.oracles/tf2/bin/python
TOOLS := target/release
# The build that `conformance` compares with TensorFlow. `dev` shares that of `test`.
PROFILE ?= release
CONFORMANCE = cd scripts && $(PYTHON) -m conformance $(if $(CORPUS),--corpus $(abspath $(CORPUS))) $(if $(MODELS),--models $(abspath $(MODELS)))

.PHONY: build test install dist lint conformance oracles converters tensorboard bench bench-models bench-onnx growth fuzz test-neon
.PHONY: regen regen-ops regen-schemas regen-answers regen-fixtures picture

build:
	cargo build --release --locked

test:
	cargo test --workspace --locked

install:
	scripts/stage.sh '$(DESTDIR)$(PREFIX)'

dist:
	scripts/dist.sh

lint: $(PYTHON)
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --workspace --no-deps --lib --locked
	cd scripts && $(PYTHON) -m ruff check . && $(PYTHON) -m ruff format --check . && $(PYTHON) -m mypy .
	git ls-files '*.sh' .ci/run | xargs shellcheck

# CORPUS=DIR adds real graphs and MODELS=DIR real models with weights. STEPS="a b" picks steps, and
# QUICK=1 samples the slow comparisons.
conformance: oracles
	cargo build --profile $(PROFILE) --locked --workspace --bins --examples
	$(CONFORMANCE) --bin $(CURDIR)/target/$(PROFILE:dev=debug) $(if $(QUICK),--quick) $(STEPS)

# With micromamba, also TensorFlow 1.15. Without it, the comparisons with that release are left out.
oracles: $(PYTHON)
	if command -v micromamba >/dev/null; then scripts/install_release.sh tf1; fi

converters: build $(PYTHON)
	$(PYTHON) -m pip install --quiet tf2onnx
	$(CONFORMANCE) converters onnx_rival

# Needs `chromium` on the PATH.
tensorboard: build $(PYTHON)
	$(PYTHON) -m pip install --quiet playwright
	$(CONFORMANCE) browser

# PEER=FILE and PROTOC=FILE add rivals. BENCH="--help" lists the rows and inputs to choose from.
bench: build $(PYTHON)
	cd scripts && $(PYTHON) -m bench $(if $(PEER),--peer $(abspath $(PEER))) $(if $(PROTOC),--protoc $(abspath $(PROTOC))) $(BENCH)
	cd scripts && $(PYTHON) -m bench.running
	cd scripts && $(PYTHON) -m bench.simplify
	$(MAKE) bench-models bench-onnx growth

# The tools for whole models. JOBS="--help" lists the jobs and models to choose from.
bench-models: build $(PYTHON)
	cargo build --release --locked -p graphdef --example one_job
	$(PYTHON) -m pip install --quiet tf2onnx
	cd scripts && $(PYTHON) -m bench.models $(JOBS)

bench-onnx: build $(PYTHON)
	$(PYTHON) -m pip install --quiet tf2onnx
	cd scripts && $(PYTHON) -m bench.to_onnx

# Fails if a tool's time or memory grows faster than its input. FAMILIES="a b" picks inputs.
growth: build
	cd scripts && python3 -m bench.growth $(if $(FAMILIES),--families $(FAMILIES))

# SECONDS_EACH=600 and TARGETS="wire text sniff events checkpoint arrays" are the defaults.
fuzz:
	scripts/fuzz.sh

# The NEON kernels, on another processor. Needs Rust's aarch64 target, qemu-user and a cross gcc.
test-neon:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
	cargo test --target aarch64-unknown-linux-gnu -p graphdef-text --lib vector

regen:
	REGEN=1 cargo test -p graphdef-proto -p graphdef-onnx --test generated

regen-schemas: $(PYTHON)
	$(PYTHON) scripts/write_schemas.py proto
	$(MAKE) regen

# Needs micromamba, since the older releases need older Pythons.
regen-ops: $(PYTHON)
	scripts/op_registry/regen.sh

# The samples of TensorFlow's answers, for the tests of kernels and shape rules.
regen-answers: $(PYTHON)
	$(PYTHON) scripts/write_answers.py
	$(PYTHON) scripts/write_onnx_answers.py

regen-fixtures: $(PYTHON)
	$(PYTHON) scripts/write_fixtures.py tests/fixtures
	$(PYTHON) scripts/example_models.py tests/fixtures

# The README's picture. Needs Graphviz.
picture: build
	$(TOOLS)/graph2dot tests/fixtures/cnn -o target/picture.dot
	dot -Tsvg -Grankdir=LR target/picture.dot -o docs/graph.svg

$(PYTHON):
	python3 -m venv .oracles/tf2
	$@ -m pip install --quiet tensorflow-cpu==2.22.1 tensorboard==2.22.0 onnx onnxruntime opencv-python-headless safetensors ruff mypy || { rm -rf .oracles/tf2; exit 1; }
