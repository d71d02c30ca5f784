from django.db import models

from cohorts.models import Study


class Message(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="messages")

    def __str__(self) -> str:
        return f"Message {self.pk}"


class Heartbeat(models.Model):
    name = models.CharField(max_length=40, primary_key=True)
    beat_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
