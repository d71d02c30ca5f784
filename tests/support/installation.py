"""A whole installation in a folder of its own, used through its command line."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg

from tests.support.needs import ROOT
from tests.support.processes import Process


class Installation:
    def __init__(self, folder, program=(sys.executable, ROOT / "manage.py"), **variables):
        folder.mkdir(exist_ok=True)
        self.folder, self.program = folder, program
        inherited = {
            k: v for k, v in os.environ.items() if k not in {"DATABASE_URL", "DJANGO_SETTINGS_MODULE"}
        }
        self.env = inherited | {"COHORTWELL_DATA_DIR": str(folder / "data")} | variables

    def attempt(self, *arguments):
        command = [str(word) for word in (*self.program, *arguments)]
        result = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=600
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def run(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    @contextmanager
    def up(self, *arguments):
        """The running process, with the lines that it announced as `said`."""
        log = self.folder / "up.log"
        log.unlink(missing_ok=True)
        command = [*self.program, "up", "--port", "0", *arguments]
        with Process(command, log, self.env, cwd=self.folder) as process:
            process.wait_until(lambda: "Mail:" in process.output, "it is running")
            process.said = dict(re.findall(r"^  ([\w ]+): +(.*)$", process.output, re.MULTILINE))
            yield process


@contextmanager
def empty_postgres_database(name):
    """The address of a new database on the server that DATABASE_URL names."""
    server, name = os.environ["DATABASE_URL"], f"test_{name}_{os.getpid()}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
