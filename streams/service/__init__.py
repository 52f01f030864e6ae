"""What every long-running command has: a life cycle, metrics and an HTTP server."""
