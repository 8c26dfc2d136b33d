"""The workbench: files, roles, map tiles and runs, kept in one folder."""
