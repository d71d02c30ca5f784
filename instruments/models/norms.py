from django.db import models
from django.utils import timezone

from cohorts.models import Study
from cohorts.models.history import AppendOnly
from instruments.models.versions import InstrumentVersion


class NormSet(AppendOnly):
    study = models.ForeignKey(Study, models.CASCADE, related_name="norm_sets")
    version = models.ForeignKey(InstrumentVersion, models.PROTECT, related_name="norm_sets")
    score = models.CharField(max_length=100)
    group = models.CharField(max_length=300, default="all")
    n = models.PositiveIntegerField()
    mean = models.FloatField()
    sd = models.FloatField()
    computed_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Norm set {self.pk}"
