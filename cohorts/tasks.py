from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore

from cohorts import hooks, jobs


@shared_task
def run_jobs() -> int:
    return jobs.run_due()


@shared_task
def tidy() -> None:
    """Removes what has expired: sessions, and whatever other parts registered."""
    SessionStore.clear_expired()
    for remove_expired in hooks.tidiers:
        remove_expired()
