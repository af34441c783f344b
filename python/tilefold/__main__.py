"""`python -m tilefold` is the `tilefold` command."""

import sys

from tilefold.cli import main

if __name__ == "__main__":
    sys.exit(main())
