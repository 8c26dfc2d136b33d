"""Inputs and outputs on S3-compatible storage. Everything else works on their mirror in the cache."""
