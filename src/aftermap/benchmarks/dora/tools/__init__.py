"""The `dora` toolset. Every tool declared in this folder is found by itself."""
