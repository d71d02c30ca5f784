#!/usr/bin/env python
"""The same program as the `cohortwell` console script."""

from config.cli import main

if __name__ == "__main__":
    main()
