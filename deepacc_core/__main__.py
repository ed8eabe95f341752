"""`python -m deepacc_core` is the `deepacc` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
