"""Finding similar documents, and suggesting a type for a new one."""
