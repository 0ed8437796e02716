# Inputs, outputs and peers of the benchmark: about 18 GB.
BENCH_DIR ?= target/bench
# Workloads to run, such as BENCH='wordcount sort'. All by default.
BENCH ?=

# Hadoop's jars, for its tests and the benchmark: about 100 MB.
export HADOOP_JARS ?= $(abspath target/hadoop/jars)

.PHONY: build test test-hadoop lint bench

build:
	cargo build --release --locked

test:
	cargo test

test-hadoop:
	tests/hadoop/fetch '$(HADOOP_JARS)'
	cargo test --test hadoop --no-run
	tests/hadoop/with-cluster cargo test --offline --test hadoop -- $(TESTS)

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --test hadoop --locked -- -D warnings
	shellcheck .ci/run benches/install-peers examples/*.sh \
		tests/hadoop/bin/hadoop tests/hadoop/fetch tests/hadoop/with-cluster
	ruff format --check benches examples
	ruff check benches examples
	mypy benches examples

bench: build
	benches/install-peers '$(BENCH_DIR)'
	tests/hadoop/fetch '$(HADOOP_JARS)'
	set -f; PATH='$(abspath target/release):$(abspath $(BENCH_DIR))/conda/bin':"$$PATH" \
		'$(BENCH_DIR)/python/bin/python' benches/run.py --directory '$(abspath $(BENCH_DIR))' $(BENCH)
