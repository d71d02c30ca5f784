from django.db import models
from django.db.models import Q
from django.utils import timezone

from cohorts.models import Study
from cohorts.models.studies import validate_slug


class Instrument(models.Model):
    """A questionnaire's identity. Without a study it belongs to the library."""

    shared_without_study = True

    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="instruments")
    slug = models.CharField("short name", max_length=80, validators=[validate_slug])
    title = models.CharField(max_length=200)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "slug"], name="instrument_slug_per_study"),
            models.UniqueConstraint(
                fields=["slug"], condition=Q(study=None), name="instrument_slug_in_library"
            ),
        ]

    def __str__(self) -> str:
        return self.title


class InstrumentVersion(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft", "Draft"
        PILOT = "pilot", "Pilot"
        PUBLISHED = "published", "Published"
        RETIRED = "retired", "Retired"

    study_path = "instrument__study"
    shared_without_study = True

    instrument = models.ForeignKey(Instrument, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    document = models.JSONField()
    sha256 = models.CharField(max_length=64, blank=True)
    series = models.PositiveIntegerField(default=1)  # versions whose scores are comparable share a series
    created_at = models.DateTimeField(default=timezone.now)
    published_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["instrument", "number"], name="version_number_once")]

    def __str__(self) -> str:
        return f"{self.instrument.slug}@{self.number}"
