"""`python -m pyevdtl` is the `pyevdtl` command."""

from pyevdtl.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
