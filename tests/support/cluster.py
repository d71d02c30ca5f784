"""An installation at scale, made of real processes, and a participant who talks to it over HTTP."""

import os
import re
import sys
from contextlib import ExitStack
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

import requests
from django.conf import settings
from django.db import connection

from tests.support.installation import Installation
from tests.support.processes import Process, RedisServer, free_port, is_listening

CELERY = [sys.executable, "-m", "celery", "-A", "config.celery"]


def address_of_test_database():
    if connection.vendor == "sqlite":
        return f"sqlite:///{connection.settings_dict['NAME']}"
    parts = urlsplit(os.environ["DATABASE_URL"])
    return urlunsplit(parts._replace(path=f"/{quote(connection.settings_dict['NAME'])}"))


class Cluster(Installation, ExitStack):
    """By default it shares the test's database and data folder. Leaving it ends all that it started."""

    def __init__(self, folder, **variables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        defaults = {
            "DATABASE_URL": address_of_test_database(),
            "COHORTWELL_DATA_DIR": str(settings.DATA_DIR),
            "COHORTWELL_SECRET_KEY": settings.SECRET_KEY,
            "COHORTWELL_BASE_URL": self.url,
            "COHORTWELL_SWEEP_SECONDS": "1",
            # Long enough that a busy machine is never taken for a fault.
            "COHORTWELL_LEASE_SECONDS": "900",
            "COHORTWELL_SMTP_TIMEOUT": "150",
        }
        Installation.__init__(self, folder, **defaults | variables)
        ExitStack.__init__(self)

    def start(self, command, **variables):
        log = self.folder / f"process-{len(list(self.folder.glob('process-*')))}.log"
        return self.enter_context(Process(command, log, self.env | variables))

    def start_redis(self):
        self.redis = self.enter_context(RedisServer(self.folder))
        self.env["REDIS_URL"] = self.redis.url

    def worker(self, queue="mail", **variables):
        options = ["--queues", queue, "--concurrency", "1", "--hostname", f"{queue}{free_port()}@test"]
        return self.start([*CELERY, "worker", *options], **variables)

    def beat(self):
        return self.start([*CELERY, "beat"])

    def web(self):
        options = [
            "--bind",
            f"127.0.0.1:{self.port}",
            "--workers",
            "2",
            "--threads",
            "4",
            "--preload",
            "--no-control-socket",
        ]
        process = self.start([sys.executable, "-m", "gunicorn", "config.wsgi", *options])
        process.wait_until(lambda: is_listening(self.port), "gunicorn listens")
        return process

    def python(self, code):
        """Runs code in the installation, and returns the lines that it prints."""
        return self.run("shell", "--verbosity", "0", "--command", code).splitlines()


class Visitor:
    """Follows a link to the DLI, and waits there with its answers chosen."""

    def __init__(self, link, answer=2):
        self.answers = {f"q{number}": answer for number in range(1, 11)}
        self.session = requests.Session()
        self.session.trust_env = False  # no proxy
        self.page = self.session.get(link, timeout=120)

    def _post(self, **options):
        action = re.search(r'<form method="post" action="([^"]+)" novalidate', self.page.text)[1]
        hidden = dict(re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', self.page.text))
        return self.session.post(
            urljoin(self.page.url, action), hidden | self.answers, timeout=120, **options
        )

    def submit(self):
        """Returns once the server has acknowledged the response."""
        reply = self._post(allow_redirects=False)
        assert reply.headers.get("Location", "").endswith("/done/"), reply.text
