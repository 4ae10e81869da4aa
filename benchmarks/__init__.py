"""Glue beside its peers. `make bench` runs them all; `make bench ONLY=stepping` runs one."""
