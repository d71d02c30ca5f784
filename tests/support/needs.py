"""What a test needs from outside the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"


def missing(what):
    """Skips, or fails where every service must be there, as in CI."""
    if os.environ.get("COHORTWELL_TEST_REQUIRE_SERVICES"):
        pytest.fail(f"This test needs {what}.")
    pytest.skip(f"needs {what}")


def shared_file(name):
    """A file from other projects, which is kept beside the checkout and never in it."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs {name}, which is not distributed with the project")
    return path
