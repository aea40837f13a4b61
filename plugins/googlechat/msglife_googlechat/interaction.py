"""The two shapes of Chat's events, a plain app's and a Workspace add-on's, read as one."""

from attrs import frozen

from msglife_core.sdk import Json

from .payloads import PRIVATE_PARAMETER

CREDENTIALS = (
    "token",
    "authorizationEventObject",
    "configCompleteRedirectUrl",
    "configCompleteRedirectUri",
)
_TYPES = {
    "messagePayload": "MESSAGE",
    "buttonClickedPayload": "CARD_CLICKED",
    "appCommandPayload": "APP_COMMAND",
    "addedToSpacePayload": "ADDED_TO_SPACE",
    "removedFromSpacePayload": "REMOVED_FROM_SPACE",
    "widgetUpdatedPayload": "WIDGET_UPDATED",
}


@frozen(kw_only=True)
class Interaction:
    """One event. What it lacks is an empty object."""

    type: str
    """As a plain app's events spell it."""
    time: Json
    user: Json
    common: Json
    """A click's parameters, and what a form holds."""
    details: Json
    """The object that has the `space`, the `message` and the like."""
    raw: Json
    """The whole event, less its credentials."""

    @classmethod
    def of(cls, payload: Json) -> "Interaction":
        raw = _without_credentials(payload)
        if not is_from_add_on(raw):
            type, source, details, common = raw["type"], raw, raw, raw.get("common")
        else:
            source = details = raw["chat"] = dict(raw["chat"])
            type, common = source.get("type", "UNSPECIFIED"), raw.get("commonEventObject")
            if name := next((name for name in _TYPES if name in source), None):
                type = _TYPES[name]
                details = source[name] = _without_credentials(source[name])
        return cls(
            type=type,
            time=source.get("eventTime"),
            user=source.get("user") or {},
            common=common or {},
            details=details,
            raw=raw,
        )

    @property
    def message(self) -> Json:
        return self.details.get("message") or {}

    @property
    def is_command(self) -> bool:
        """Nobody but its sender and the app sees a command."""
        is_in_message = self.type != "CARD_CLICKED" and "slashCommand" in self.message
        return self.type == "APP_COMMAND" or is_in_message

    @property
    def is_private(self) -> bool:
        # Google does not say that a clicked message comes whole, so our buttons say it too.
        is_marked = PRIVATE_PARAMETER in self.parameters or "privateMessageViewer" in self.message
        return is_marked or self.is_command

    @property
    def parameters(self) -> dict[str, Json]:
        """The parameters of a click."""
        listed = (self.details.get("action") or {}).get("parameters", ())
        parameters = {item["key"]: item.get("value", "") for item in listed}
        return parameters | dict(self.common.get("parameters") or {})

    @property
    def space(self) -> Json:
        return self.details.get("space") or self.message.get("space") or {}


def is_from_add_on(payload: Json) -> bool:
    return isinstance(payload, dict) and "chat" in payload


def _without_credentials(fields: Json) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if name not in CREDENTIALS}
