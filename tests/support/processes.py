"""Real processes for tests: each in a group of its own, logged to a file, and ended by its id."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
import redis

from tests.support.needs import ROOT, missing


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what, seconds=180):
    """Poll until `condition()` is true and return its value. The deadline allows for a busy machine."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Gave up after {seconds} s of waiting until {what}.")
        time.sleep(0.05)
    return value


class Process:
    """A command and its children. Use as a context manager, which kills whatever is left."""

    def __init__(self, command, log, env=None, cwd=ROOT):
        self.log = Path(log)
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, condition, what):
        def holds():
            assert self.popen.poll() is None, f"The process ended before {what}:\n{self.output[-3000:]}"
            return condition()

        return wait_until(holds, what)

    def signal_all(self, number):
        # Once the leader has been waited for, its id may belong to somebody else.
        if self.popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.popen.wait()

    def terminate(self):
        """Send SIGTERM to the main process, as an init system does, and return its exit status."""
        self.popen.terminate()
        return self.popen.wait(timeout=120)


class RedisServer:
    """A private Redis that keeps nothing on disk, so that a test may flush, freeze and stop it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        program = shutil.which("redis-server")
        if not program:
            missing("redis-server on the PATH")
        options = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--dir", self.folder]
        self.process = Process([program, *options], self.folder / "redis.log")
        self.process.wait_until(lambda: is_listening(self.port), "Redis listens")
        return self

    __enter__ = start

    def stop(self):
        self.process.kill()

    def __exit__(self, *exception):
        self.stop()

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def length(self, queue):
        with redis.Redis.from_url(self.url) as client:
            return client.llen(queue)

    def freeze(self):
        self.process.signal_all(signal.SIGSTOP)

    def thaw(self):
        self.process.signal_all(signal.SIGCONT)
