PREFIX ?= /usr/local
DESTDIR ?=

# Inputs, outputs and peers of the benchmark: about 40 GB.
BENCH_DIR ?= target/bench
# Workloads to run, such as BENCH='wordcount sort'. All by default.
BENCH ?=
# Targets to fuzz, such as FUZZ='numbers keys'. All by default, each for FUZZ_SECONDS.
FUZZ ?=

# Hadoop's jars, for its tests and the benchmark: about 100 MB.
export HADOOP_JARS ?= $(abspath target/hadoop/jars)

RELEASE := target/release
COMMANDS := $(basename $(notdir $(wildcard bin/*.rs)))
BUILT := $(RELEASE)/completions/.built
ROOT := $(DESTDIR)$(PREFIX)

.PHONY: build install uninstall dist man test test-hadoop test-install soak fuzz lint bench

build: $(BUILT)

# With a stamp, `sudo make install` after `make` needs no cargo.
$(BUILT): Cargo.toml Cargo.lock build.rs $(shell find bin crates -type f)
	cargo build --release --locked --target-dir target --bins --example generate
	$(RELEASE)/examples/generate completions $(@D)
	touch $@

install: $(BUILT)
	install -D -m 755 -t '$(ROOT)/bin' $(addprefix $(RELEASE)/,$(COMMANDS))
	install -D -m 644 -t '$(ROOT)/share/man/man1' man/*.1
	install -D -m 644 -t '$(ROOT)/share/man/man7' man/*.7
	for file in $$(find $(RELEASE)/completions/* -type f); do \
		install -D -m 644 $$file '$(ROOT)/share'/$${file#*/completions/} || exit; done
	install -D -m 644 -t '$(ROOT)/share/doc/mrtools' README.md CHANGELOG.md LICENSE-*
	for file in $$(find docs examples -type f ! -name '.*' ! -name '*.pyc'); do \
		install -D -m u=rw,go=r,$$(test -x $$file && echo a+x || echo a-x) \
			$$file '$(ROOT)/share/doc/mrtools'/$$file || exit; done

uninstall:
	for name in $(COMMANDS); do rm -f '$(ROOT)'/bin/$$name '$(ROOT)'/share/man/man1/$$name.1 \
		'$(ROOT)'/share/bash-completion/completions/$$name '$(ROOT)'/share/zsh/site-functions/_$$name \
		'$(ROOT)'/share/fish/vendor_completions.d/$$name.fish; done
	rm -rf '$(ROOT)/share/man/man7/mrtools.7' '$(ROOT)/share/doc/mrtools'

dist: $(BUILT)
	packaging/dist target/dist

man:
	cargo run --locked --example generate -- docs docs
	cargo run --locked --example generate -- man man

test:
	cargo test

test-hadoop:
	tests/hadoop/fetch '$(HADOOP_JARS)'
	cargo test --test hadoop --no-run
	tests/hadoop/with-cluster cargo test --offline --test hadoop -- $(TESTS)

test-install: dist
	packaging/check

soak:
	SOAK=1 cargo test --release --locked --test e2e faults
	SEEDS=1000 cargo test --release --locked --test e2e laws

fuzz:
	crates/fuzz/run $(FUZZ)

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --all-features --test hadoop --locked -- -D warnings
	shellcheck .ci/run benches/install-peers crates/fuzz/run examples/*.sh packaging/* \
		tests/hadoop/bin/hadoop tests/hadoop/fetch tests/hadoop/with-cluster
	ruff format --check .ci benches examples
	ruff check .ci benches examples
	mypy .ci/*.py benches examples
	.ci/import_cycles.py
	mandoc -T lint -W warning man/*

bench: build
	benches/install-peers '$(BENCH_DIR)'
	tests/hadoop/fetch '$(HADOOP_JARS)'
	set -f; PATH='$(abspath $(RELEASE)):$(abspath $(BENCH_DIR))/conda/bin':"$$PATH" \
		'$(BENCH_DIR)/python/bin/python' benches/run.py --directory '$(abspath $(BENCH_DIR))' $(BENCH)
