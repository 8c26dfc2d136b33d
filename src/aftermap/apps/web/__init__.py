"""The workbench over HTTP: parse, call, reply."""
