"""Training the default model, from scratch or by adapting one."""
