# Inputs, outputs and peers of the benchmark: about 9 GB.
BENCH_DIR ?= target/bench
# Workloads to run, such as BENCH='wordcount sort'. All by default.
BENCH ?=

.PHONY: build test lint bench

build:
	cargo build --release --locked

test:
	cargo test

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run benches/install-peers examples/*.sh
	ruff format --check benches
	ruff check benches
	mypy --config-file benches/mypy.ini benches

bench: build
	benches/install-peers '$(BENCH_DIR)'
	set -f; PATH='$(abspath target/release):$(abspath $(BENCH_DIR))/conda/bin':"$$PATH" \
		'$(BENCH_DIR)/python/bin/python' benches/run.py --directory '$(abspath $(BENCH_DIR))' $(BENCH)
