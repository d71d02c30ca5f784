"""The sweep and the outbox at size, and sending beside a plain SMTP loop.

    DATABASE_URL=postgres://localhost/scratch python benchmarks/mail.py

It needs an empty database, and fills it with made-up people. Mail goes to a server of its own on
loopback, which throws it away.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import django

ROOT = Path(__file__).resolve().parent.parent


@contextmanager
def mail_sink() -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    listen = "{}:{}".format(*address)
    sink = subprocess.Popen(
        [sys.executable, "-m", "aiosmtpd", "-n", "-c", "aiosmtpd.handlers.Sink", "-l", listen]
    )
    try:
        while sink.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.1)
        yield f"smtp://{listen}"
    finally:
        sink.terminate()
        sink.wait()


def timed(step: Callable[[], Any]) -> float:
    began = time.perf_counter()
    step()
    return time.perf_counter() - began


def analyse() -> None:
    """Does at once what PostgreSQL's autovacuum does within a minute."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def add_study(slug: str, size: int) -> None:
    """Everyone's first window opened yesterday, and their next is a month away."""
    from django.utils import timezone

    from cohorts.consent import publish_consent
    from cohorts.enrolment import Person, enrol
    from cohorts.models import Study
    from instruments.versions import find_version

    study = Study.objects.create(
        slug=slug, title="Synthetic", contact_email="team@example.org", status="active"
    )
    publish_consent(study, {"text": "Synthetic."})
    wave = study.waves.create(key="monthly", title="Monthly", every="1 month", times=12, reminders=["5 days"])
    wave.instruments.create(version=find_version("dli"))
    yesterday = timezone.now().date() - timedelta(days=1)
    roster = [
        Person(
            email=f"person{n}@example.org", name=f"Person {n}", start_date=yesterday, consented_on=yesterday
        )
        for n in range(size)
    ]
    enrol(study, roster)
    analyse()


def plain_loop(count: int) -> None:
    """Django's mail classes over one connection, with our text and HTML, and no database."""
    from django.core.mail import EmailMultiAlternatives, get_connection

    from cohorts.models import Study
    from surveys.mail.wording import built_in
    from surveys.timeline import sample_letter

    letter = sample_letter(Study(title="Synthetic"), built_in("reminder", "en"), "en", "Monthly", "Friday")
    subject, text, page = letter.subject, letter.text, letter.html
    with get_connection() as connection:
        for n in range(count):
            email = EmailMultiAlternatives(subject, text, "team@example.org", [f"person{n}@example.org"])
            email.attach_alternative(page, "text/html")
            connection.send_messages([email])


def measure_sending(count: int, runs: int) -> None:
    from django.utils import timezone

    from surveys import tasks
    from surveys.mail.outbox import remind
    from surveys.models import Assignment, Message

    ours, plain = [], []
    for _ in range(runs):
        Message.objects.filter(due_at__isnull=False).update(due_at=None, state=Message.State.DROPPED)
        Message.objects.filter(origin=Message.Origin.TEAM).delete()
        chosen = Assignment.objects.order_by("pk").values("pk")[:count]
        queued = remind(Assignment.objects.filter(pk__in=chosen))
        analyse()
        began = timezone.now()
        ours.append(queued / timed(tasks.deliver))
        if Message.objects.filter(sent_at__gte=began).count() != count:
            sys.exit("Not every reminder was sent.")
        plain.append(count / timed(lambda: plain_loop(count)))
    rate, baseline = statistics.median(ours), statistics.median(plain)
    print(f"{count:,} reminders: {rate:.0f}/s; plain loop {baseline:.0f}/s; ratio {rate / baseline:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--mails", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with mail_sink() as url:
        sys.path.insert(0, str(ROOT))
        os.environ.update(DJANGO_SETTINGS_MODULE="config.settings", EMAIL_URL=url, REDIS_URL="")
        os.environ.pop("COHORTWELL_MAIL_PER_MINUTE", None)
        django.setup()
        from cohorts.models import Study
        from config.database import migrate
        from surveys import tasks

        migrate()
        if Study.objects.exists():
            sys.exit(
                "This database holds a study. Name an empty one with DATABASE_URL or COHORTWELL_DATA_DIR."
            )
        total = 0
        for size in sorted(options.people):
            add_study(f"synthetic-{size}", size - total)
            busy = timed(tasks.sweep)
            analyse()
            idle = statistics.median(timed(tasks.sweep) for _ in range(51))
            print(
                f"{size:,} people: a sweep opens and queues {(size - total) / busy:.0f}/s; idle {idle * 1000:.1f} ms"
            )
            total = size
        measure_sending(min(options.mails, total), options.runs)


if __name__ == "__main__":
    main()
