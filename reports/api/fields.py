"""Fields that DRF's own would describe, or read, too loosely."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

WITHOUT_NULL = r"^[^\x00]*$"  # PostgreSQL cannot store that character, so no text may hold it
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


@extend_schema_field({"oneOf": [*_CODE, {"type": "boolean"}]})
class AttributeValue(serializers.JSONField):
    """Text, a number, an ISO date, or yes or no."""

    def __init__(self) -> None:
        super().__init__(allow_null=True)

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, str | int | float):
            raise serializers.ValidationError("Give text, a number, true or false.")
        return data


class StrictSerializer(serializers.Serializer[Any]):
    """Refuses unknown fields, which DRF would drop, and values of another JSON type, which it would convert."""

    def to_internal_value(self, data: Any) -> Any:
        faults = {}
        for name, value in data.items() if isinstance(data, dict) else ():
            field = self.fields.get(name)
            if field is None:
                faults[name] = [f"No such field. The fields are: {', '.join(self.fields)}."]
            elif isinstance(field, serializers.CharField) and not isinstance(value, str | None):
                faults[name] = ["Give text, in quotation marks."]
            elif isinstance(field, serializers.IntegerField) and isinstance(value, str):
                faults[name] = ["Give a number, without quotation marks."]
        if faults:
            raise serializers.ValidationError(faults)
        return super().to_internal_value(data)


class Boolean(serializers.BooleanField):
    """JSON's true or false, and not "yes" or 1."""

    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            self.fail("invalid", input=data)
        return data


class GivenNumber(serializers.FloatField):
    """A JSON number, and not "1" or true."""

    def to_internal_value(self, data: Any) -> float:
        if type(data) not in (int, float):
            self.fail("invalid")
        return super().to_internal_value(data)
