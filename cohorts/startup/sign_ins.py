"""Puts sign-ins and lockouts in the audit trail."""

from typing import Any

from axes.signals import user_locked_out
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver

from cohorts import audit
from cohorts.models import User


@receiver(user_logged_in)
def note_sign_in(user: User, **signal: Any) -> None:
    audit.record("account.signed_in", None, by=user, subject=user)


@receiver(user_locked_out)
def note_lockout(username: str | None, **signal: Any) -> None:
    if user := User.objects.filter(username=username or "").first():
        audit.record("account.locked_out", None, subject=user)
