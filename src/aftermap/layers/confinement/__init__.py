"""Reading only under given paths, for a server whose callers and files are not trusted."""
