"""The study's norm sets, past and present."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers

from instruments.models import NormSet
from instruments.models.norms import EVERYONE
from reports.api import fields
from reports.api.coded import visible_attributes, visible_keys
from reports.api.filters import NormSetFilters
from reports.api.views import StudyList
from reports.tables import study_data


class NormSetSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    instrument = serializers.CharField(source="version.instrument.slug")
    version = serializers.IntegerField(source="version.number")
    score = serializers.CharField()
    group = serializers.CharField(help_text="`all`, `cohort:<slug>` or `<attribute>:<value>`.")
    n = serializers.IntegerField()
    mean = serializers.FloatField()
    sd = serializers.FloatField()
    quantiles = serializers.DictField(child=fields.Number(), help_text="By percent.")
    table = serializers.ListField(
        child=serializers.DictField(child=fields.Number()), help_text="Each value's count and percentile."
    )
    in_force = serializers.BooleanField(help_text="Feedback uses this set now.")
    computed_at = serializers.DateTimeField()


@extend_schema(tags=["data"])
class NormSets(StudyList):
    """Every norm set that was computed. A set never changes: recomputing adds new ones."""

    serializer_class = NormSetSerializer
    filterset_class = NormSetFilters
    queryset = NormSet.objects.none()

    def get_queryset(self) -> QuerySet[NormSet]:
        scores, groups = Q(pk__in=[]), Q(group=EVERYONE)
        for data in study_data(self.study):
            scores |= Q(version__instrument=data.instrument, score__in=visible_keys(data, "score"))
        for key in ("cohort", *visible_attributes(self.study)):
            groups |= Q(group__startswith=f"{key}:")
        sets = NormSet.objects.filter(scores, groups, study=self.study)
        standing = NormSet.objects.in_force(self.study.pk).filter(pk=OuterRef("pk"))
        return (
            sets.select_related("version__instrument")
            .defer("version__document")
            .annotate(in_force=Exists(standing))
        )
