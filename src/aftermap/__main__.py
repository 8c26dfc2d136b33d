"""`python -m aftermap`."""

from aftermap.apps.cli.main import main

if __name__ == "__main__":
    main()
