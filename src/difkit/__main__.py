"""`python -m difkit`."""

from difkit.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
