import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.needs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(name):
    return [Requirement(line) for line in (ROOT / f"requirements/{name}.txt").read_text().splitlines()]


@pytest.mark.parametrize(("lock", "extra"), [("base", []), ("dev", PROJECT["optional-dependencies"]["dev"])])
def test_a_lock_holds_everything_that_the_project_asks_for(lock, extra):
    for wanted in map(Requirement, PROJECT["dependencies"] + extra):
        locked = [pin for pin in pins(lock) if pin.name == canonicalize_name(wanted.name)]
        assert locked, f"{wanted} is not in {lock}.txt: run scripts/lock"
        assert all(clause.version in wanted.specifier for pin in locked for clause in pin.specifier)


def test_the_tests_run_on_the_versions_that_users_get():
    assert {(pin.name, pin.specifier) for pin in pins("base")} <= {
        (pin.name, pin.specifier) for pin in pins("dev")
    }
