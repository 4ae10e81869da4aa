# Needs cargo and libzmq: on Debian, libzmq3-dev. Where Debian's librust-zmq-dev and
# librust-rmp-dev are installed, they are used, and no network is needed.
DEBIAN := /usr/share/cargo/registry
ifneq ($(and $(wildcard $(DEBIAN)/zmq-0*),$(wildcard $(DEBIAN)/rmp-0*)),)
SOURCE := --config 'source.crates-io.replace-with="debian"' --config 'source.debian.directory="$(DEBIAN)"'
endif
CARGO_TARGET_DIR ?= target

@NAME@: $(wildcard *.rs glue/src/*.rs) Cargo.toml
	cargo $(SOURCE) build --release --target-dir "$(CARGO_TARGET_DIR)"
	cp "$(CARGO_TARGET_DIR)/release/$@" $@
