"""The `vis.*` tools."""
