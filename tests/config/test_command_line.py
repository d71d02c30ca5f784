import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.installation import Installation, empty_postgres_database
from tests.support.needs import EXAMPLES

pytestmark = pytest.mark.slow


def test_commands_that_start_together_make_one_database_and_refuse_without_a_traceback(tmp_path):
    lab = Installation(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: lab.attempt("create_token", "absent"), range(2)))
    for result in results:
        assert (result.returncode, result.stdout) == (1, "")
        assert "There is no study 'absent'" in result.stderr

    assert lab.run("tick").strip() == "Done. The outbox holds nothing."

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in lab.attempt("up", "--port", taken.getsockname()[1]).stderr

    with closing(sqlite3.connect(tmp_path / "data/cohortwell.sqlite3", isolation_level=None)) as database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('cohorts', '9999_later', '2030-01-01')"
        )
        database.execute("PRAGMA user_version = 1")
    assert "later version" in lab.attempt("tick").stderr


def test_a_faulty_setting_is_named(tmp_path):
    result = Installation(tmp_path, EMAIL_URL="mail.example.org").attempt("tick")
    assert (result.returncode, "EMAIL_URL must look like" in result.stderr) == (1, True)


def test_postgresql_is_not_migrated_behind_anyones_back(tmp_path, postgres):
    with empty_postgres_database("cli") as url:
        result = Installation(tmp_path, DATABASE_URL=url).attempt("load_study", EXAMPLES / "study.yaml")
    assert "Run `cohortwell migrate` first" in result.stderr


def test_behind_https_the_deployment_check_is_clean(tmp_path):
    lab = Installation(tmp_path, COHORTWELL_BASE_URL="https://surveys.example.org")
    assert "no issues" in lab.run("check", "--deploy", "--fail-level", "WARNING")


def test_starting_the_web_application_imports_no_statistics(tmp_path):
    code = (
        "import sys, config.wsgi, config.urls, surveys.tasks; "
        "print(sorted({'numpy', 'pandas', 'scipy', 'matplotlib', 'mixedlm'} & set(sys.modules)))"
    )
    assert Installation(tmp_path).run("shell", "--no-imports", "-c", code).strip() == "[]"
