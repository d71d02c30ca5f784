"""The examples in the manual, run as they are written."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support import datasets
from tests.support.api import with_token
from tests.support.needs import ROOT

PAGES = ("api.md", "redcap-api.md")


def snippets(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


@pytest.fixture
def study(site, monkeypatch):
    study = datasets.answered_study(slug="worklife")
    monkeypatch.setattr("reports.api.paging.DEFAULT_SIZE", 10)
    monkeypatch.setenv("COHORTWELL_URL", site)
    monkeypatch.setenv("COHORTWELL_TOKEN", with_token(study, "read", "enrol").secret)
    study.totals = sorted(response.scores["total"] for response in study.responses.all())
    return study


def test_the_python_examples_fetch_every_score_and_enrol_someone(study):
    names = {}
    for page in PAGES:
        exec(snippets(page, "python"), names)
    for column in (names["dli"]["total"], names["responses"]["scores.total"], names["records"]["dli_total"]):
        assert sorted(column) == study.totals
    assert study.participants.get(contact__external_id="001017").attributes == {"age": 34}


@pytest.mark.slow
def test_the_r_examples_fetch_every_score(study, tmp_path):
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if not rscript or subprocess.run([rscript, "-e", "library(REDCapR)"], capture_output=True).returncode:
        pytest.skip("needs Rscript with REDCapR, on the PATH or named by RSCRIPT")
    last = "cat('', sort(dli$total), sort(responses$scores.total), sort(records$dli_total))"
    (tmp_path / "examples.R").write_text("\n".join([*(snippets(page, "r") for page in PAGES), last]))
    run = subprocess.run([rscript, tmp_path / "examples.R"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines()[-1].split() == [str(total) for total in study.totals] * 3


def test_the_prompt_analysers_example_prints_its_subtasks(capsys):
    exec(snippets("prompts.md", "python"), {})
    assert "fix the bug,\nNever use sudo." in capsys.readouterr().out
