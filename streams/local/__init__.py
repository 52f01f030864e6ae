"""Running on one machine: the one-node broker, and the supervisor of `pss up`."""
