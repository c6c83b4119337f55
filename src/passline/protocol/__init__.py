"""The protocol's schema, and reading it from YAML."""
