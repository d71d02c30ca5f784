from django.db import models

from cohorts.models import Participant, Privacy, Study, User
from reports.models.stored import StoredZip


class Release(StoredZip):
    """One public data set. The recipe, checksums and risk report outlive its files."""

    class Status(models.TextChoices):
        MAKING = "making", "Being made"
        REFUSED = "refused", "Refused"
        READY = "ready", "Awaiting approval"
        APPROVED = "approved", "Approved"
        WRITTEN = "written", "Written by the command"
        DISCARDED = "discarded", "Discarded"
        REVOKED = "revoked", "Revoked"

    shelf = "releases"

    study = models.ForeignKey(Study, models.CASCADE, related_name="releases")
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.MAKING)
    error = models.TextField(blank=True)  # why it was refused
    recipe = models.JSONField(default=dict)
    report = models.JSONField(default=dict)
    checksums = models.JSONField(default=dict)
    # Who is in it. Which of the release's IDs is theirs is kept nowhere.
    members = models.ManyToManyField(Participant, related_name="releases")
    approved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    approved_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="release_number_per_study")]

    def __str__(self) -> str:
        return f"Release {self.number}"

    @property
    def is_stored(self) -> bool:
        return self.status in (self.Status.READY, self.Status.APPROVED)


class ReleaseRule(models.Model):
    """The owner's word on one variable, instrument, wave or material; `releases.source.Recipe` names them.

    An attribute's class, and a numeric attribute's bands, stay on the attribute, where the study file has them.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="release_rules")
    variable = models.CharField(max_length=300)
    privacy = models.CharField(max_length=12, choices=Privacy, blank=True)
    bands = models.JSONField(default=list)
    merged = models.JSONField(default=dict)  # a new category's name, to the values that it takes in
    left_out = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "variable"], name="release_rule_once")]

    def __str__(self) -> str:
        return self.variable
