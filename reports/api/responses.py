"""Completed responses, a page at a time."""

from typing import Any

from django.db.models import F, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers

from instruments.models import Instrument
from reports.api import fields
from reports.api.coded import visible_keys
from reports.api.filters import ResponseFilters
from reports.api.views import StudyList
from surveys.models import Response


class ResponseSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    participant = serializers.CharField(source="code")
    cohort = serializers.CharField(allow_null=True)
    wave = serializers.CharField()
    occurrence = serializers.IntegerField()
    instrument = serializers.CharField(source="slug")
    instrument_version = serializers.IntegerField()
    consent_version = serializers.IntegerField(source="consent")
    submitted_at = serializers.DateTimeField(format="%Y-%m-%dT%H:%M:%SZ")
    updated_at = serializers.DateTimeField()
    excluded = serializers.BooleanField(help_text="The team has excluded it from norms and statistics.")
    answers = serializers.DictField(child=fields.Answer(), help_text="By item key. Choices are codes.")
    missing = serializers.DictField(
        child=serializers.ChoiceField(["skipped", "declined", "not_shown"]),
        help_text="Why each other item has no answer.",
    )
    scores = serializers.DictField(child=fields.Number())


@extend_schema(tags=["data"])
class Responses(StudyList):
    """Completed responses in the order of their `id`, without previews."""

    serializer_class = ResponseSerializer
    filterset_class = ResponseFilters
    queryset = Response.objects.none()

    def get_queryset(self) -> QuerySet[Response]:
        return Response.objects.completed().filter(study=self.study)

    def paginate_queryset(self, queryset: Any) -> Any:
        rows = super().paginate_queryset(
            queryset.values(
                *("id", "submitted_at", "updated_at", "excluded_at", "answers", "missing", "scores"),
                *("instrument_id", "assignment_id", "block"),
                code=F("participant__code"),
                cohort=F("participant__cohort__slug"),
                wave=F("assignment__wave__key"),
                occurrence=F("assignment__occurrence"),
                slug=F("instrument__slug"),
                instrument_version=F("version__number"),
                consent=F("consent_version__number"),
            )
        )
        assert rows is not None
        instruments = Instrument.objects.filter(pk__in={row["instrument_id"] for row in rows})
        visible = {instrument.pk: visible_keys(self.study, instrument) for instrument in instruments}
        for row in rows:
            row["excluded"] = row["excluded_at"] is not None
            for part in ("answers", "missing", "scores"):
                row[part] = {
                    key: value for key, value in row[part].items() if key in visible[row["instrument_id"]]
                }
        return rows
