"""What each tool does for each family of questions. Every handler declared in this folder is found by itself."""
