"""Quick tests that need no broker, network or `pss` process."""
