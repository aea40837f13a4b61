"""Templates, the only messages that reach a person outside the 24-hour window."""

from collections.abc import Mapping, Sequence

from msglife_core.sdk import InvalidMessage, Json, Message


def template(
    name: str,
    language: str,
    values: Sequence[object] | Mapping[str, object] = (),
    *,
    components: Sequence[Json] = (),
) -> Message:
    """A message of a template that Meta has approved.

    Args:
        language: As the template was approved, such as `en_US`.
        values: For the placeholders of its body: a list for `{{1}}`, or a dict for `{{name}}`.
        components: Meta's own objects, for a header or buttons that have placeholders.
    """
    if isinstance(values, str):
        raise InvalidMessage("A template's values are a list or a dict, not one string.")
    if isinstance(values, Mapping):
        parameters = [_text(value) | {"parameter_name": key} for key, value in values.items()]
    else:
        parameters = [_text(value) for value in values]
    body = [{"type": "body", "parameters": parameters}] if parameters else []
    content: dict[str, Json] = {"name": name, "language": {"code": language}}
    if body or components:
        content["components"] = [*body, *components]
    return Message(native={"type": "template", "template": content})


def _text(value: object) -> dict[str, str]:
    if value is None:
        raise InvalidMessage("A template's value cannot be None.")
    return {"type": "text", "text": str(value)}
