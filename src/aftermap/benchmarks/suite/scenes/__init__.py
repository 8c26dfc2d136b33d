"""Generated events. Each keeps what it was drawn from, so that truth needs no tool."""
