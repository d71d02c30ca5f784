from django.db import models
from django.utils import timezone

from cohorts.models.history import AppendOnly
from cohorts.models.participants import Participant
from cohorts.models.studies import Study
from cohorts.models.teams import User


class ConsentVersion(models.Model):
    class Change(models.TextChoices):
        MATERIAL = "material", "Material: people must consent again"
        MINOR = "minor", "Minor: people are told"

    study = models.ForeignKey(Study, models.CASCADE, related_name="consent_versions")
    number = models.PositiveIntegerField()
    change = models.CharField(max_length=10, choices=Change, default=Change.MATERIAL)
    document = models.JSONField()  # text and options
    sha256 = models.CharField(max_length=64, blank=True, editable=False)
    published_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["study", "number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="consent_number_per_study")]

    def __str__(self) -> str:
        return f"Consent version {self.number}"


class ConsentEvent(AppendOnly):
    class Kind(models.TextChoices):
        GIVEN = "given", "Consented"
        DECLINED = "declined", "Declined"

    class Method(models.TextChoices):
        PORTAL = "portal", "In the portal"
        PAPER = "paper", "On paper"
        IMPORTED = "imported", "Taken elsewhere"

    study_path = "participant__study"

    participant = models.ForeignKey(Participant, models.PROTECT, related_name="consent_events")
    version = models.ForeignKey(ConsentVersion, models.PROTECT, null=True, related_name="events")
    kind = models.CharField(max_length=12, choices=Kind)
    method = models.CharField(max_length=12, choices=Method, default=Method.PORTAL)
    options = models.JSONField(default=dict)
    at = models.DateTimeField(default=timezone.now)
    recorded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return self.get_kind_display()


class Signature(models.Model):
    """A typed name, kept apart from its event so that it can be erased."""

    study_path = "event__participant__study"

    event = models.OneToOneField(ConsentEvent, models.CASCADE, primary_key=True, related_name="signature")
    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return "Signature"
