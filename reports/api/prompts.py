"""The prompt analyser's route. It belongs to no study, so it takes a staff session and never a token."""

from typing import Any

from django.contrib import admin
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import PermissionDenied
from rest_framework.fields import empty
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from instruments import prompts
from reports.api.fields import StrictSerializer
from reports.api.views import OneFormat
from reports.models.prompts import may_analyse_prompts

_DIMENSIONS = [dimension.key for dimension in prompts.DIMENSIONS]
_NOT_BLANK = r"^[^\x00]*[^\s\x00\x1c-\x1f\x85][^\x00]*$"  # Python also trims those few control characters


@extend_schema_field({"type": "string", "maxLength": prompts.MAX_CHARACTERS, "pattern": _NOT_BLANK})
class PromptText(serializers.CharField):
    def run_validation(self, data: Any = empty) -> Any:
        try:
            if isinstance(data, str):
                prompts.check_prompt(data)
        except prompts.PromptRefusal as refusal:
            raise serializers.ValidationError(refusal.message) from None
        return super().run_validation(data)


class PromptSerializer(StrictSerializer):
    prompt = PromptText(trim_whitespace=False)


class EvidenceSerializer(serializers.Serializer[Any]):
    dimension = serializers.ChoiceField(_DIMENSIONS)
    cue = serializers.CharField()
    text = serializers.CharField()
    start = serializers.IntegerField(help_text="In Unicode characters, from 0.")
    end = serializers.IntegerField()
    spans = serializers.ListField(child=serializers.ListField(child=serializers.IntegerField()))
    adds = serializers.FloatField()


class LoadSerializer(serializers.Serializer[Any]):
    dimensions = serializers.DictField(child=serializers.FloatField(min_value=0, max_value=1))
    composite_load = serializers.FloatField(min_value=0, max_value=1)
    risk_level = serializers.ChoiceField([level.name for level in prompts.LEVELS])


class SubtaskSerializer(LoadSerializer):
    text = serializers.CharField()
    instruction = serializers.CharField()
    carried = serializers.ListField(child=serializers.CharField())


class RecommendationSerializer(serializers.Serializer[Any]):
    dimension = serializers.ChoiceField(_DIMENSIONS)
    text = serializers.CharField()


class WarningSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    text = serializers.CharField()


class AnalysisSerializer(LoadSerializer):
    token_count = serializers.IntegerField()
    sentence_count = serializers.IntegerField()
    clause_count = serializers.IntegerField()
    contributions = serializers.DictField(child=serializers.FloatField())
    failure_probability = serializers.FloatField(help_text="An unvalidated heuristic.")
    failure_range = serializers.ListField(child=serializers.FloatField(), min_length=2, max_length=2)
    failure_basis = serializers.CharField()
    evidence = EvidenceSerializer(many=True)
    subtasks = SubtaskSerializer(many=True)
    recommendations = RecommendationSerializer(many=True)
    warnings = WarningSerializer(many=True)
    cue_list_version = serializers.IntegerField()


class MayAnalyse(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        if admin.site.has_permission(request) and may_analyse_prompts(request.user):
            return True
        raise PermissionDenied("This is for staff who are signed in and may use the prompt analyser.")


class AnalyzePrompt(APIView):
    authentication_classes = [SessionAuthentication]
    permission_classes = [MayAnalyse]
    content_negotiation_class = OneFormat
    http_method_names = ["post"]
    never_answers = {"401", "404", "409", "429"}

    @extend_schema(operation_id="analyze_prompt", request=PromptSerializer, responses=AnalysisSerializer)
    def post(self, request: Request) -> Response:
        """Estimate how much a prompt asks of a language model. Needs an admin session and its CSRF token."""
        given = PromptSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        return Response(prompts.analyze(given.validated_data["prompt"]).as_dict())
