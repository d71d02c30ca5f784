from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from cohorts import background, hooks
from cohorts.models import Study
from surveys.mail import outbox

hooks.tidiers.append(outbox.forget_strangers)


@receiver(post_save, sender=Study)
def sweep_soon(**signal: Any) -> None:
    background.nudge("surveys.tasks.sweep")
