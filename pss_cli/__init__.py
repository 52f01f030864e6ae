"""The `pss` command: options and printing."""
