from django.db import models

from cohorts.models import Cohort, Participant, Study
from cohorts.models.studies import validate_slug
from instruments.models import InstrumentVersion


class Wave(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="waves")
    key = models.CharField(max_length=50, validators=[validate_slug])
    title = models.CharField(max_length=200)
    start = models.CharField(max_length=40, default="0 days")
    after = models.ForeignKey("self", models.RESTRICT, null=True, blank=True, related_name="followers")
    every = models.CharField(max_length=40, blank=True)
    times = models.PositiveIntegerField(default=1)
    at = models.JSONField(default=list, blank=True)
    open_for = models.CharField(max_length=40, default="7 days")
    reminders = models.JSONField(default=list, blank=True)
    feedback = models.BooleanField(default=False)
    cohorts = models.ManyToManyField(Cohort, blank=True, related_name="waves")
    design = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="wave_key_per_study")]

    def __str__(self) -> str:
        return self.title


class WaveInstrument(models.Model):
    """The version that a wave gives to responses not yet begun."""

    study_path = "wave__study"

    wave = models.ForeignKey(Wave, models.CASCADE, related_name="instruments")
    version = models.ForeignKey(InstrumentVersion, models.RESTRICT, related_name="wave_uses")
    position = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return str(self.version)


class Assignment(models.Model):
    """One person's window for one occurrence of a wave."""

    study_path = "wave__study"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="assignments")
    wave = models.ForeignKey(Wave, models.PROTECT, related_name="assignments")
    occurrence = models.PositiveIntegerField(default=1)
    opens_at = models.DateTimeField()
    closes_at = models.DateTimeField()
    completed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "wave", "occurrence"], name="assignment_once")
        ]

    def __str__(self) -> str:
        return f"{self.participant}, {self.wave} {self.occurrence}"
