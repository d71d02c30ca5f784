"""Fields whose values DRF's own would describe too loosely."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

_CODE = [{"type": "number"}, {"type": "string"}]


@extend_schema_field({"oneOf": [*_CODE, {"type": "array", "items": {"oneOf": _CODE}}]})
class Answer(serializers.JSONField):
    """An option's code, a list of codes, a number, an ISO date or text."""


@extend_schema_field({"type": "number", "nullable": True})
class Number(serializers.JSONField):
    """Passed on as stored, so that a whole number stays one."""


@extend_schema_field({"type": "object", "additionalProperties": {}})
class Document(serializers.JSONField):
    """A JSON object of any shape."""
