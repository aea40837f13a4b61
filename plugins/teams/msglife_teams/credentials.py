"""Keeping the credentials that an activity can hold out of the store."""

from msglife_core.sdk import Json

KEYS = ("downloadUrl", "uploadUrl", "authentication", "token", "state")
"""All that may hold one, for an activity whose form is not known."""

# Whoever has such a link can read or write the file.
_LINKS = ("downloadUrl", "uploadUrl")
# An invoke that follows a sign-in has a token, or a code that can be exchanged for one.
_PROOFS = ("authentication", "state")
_SIGNING_IN = ("signin/tokenExchange", "signin/verifyState", "tokens/response")


def removed_from(activity: Json) -> Json:
    if activity.get("name") in _SIGNING_IN:
        return activity | {"value": None}
    if activity["type"] == "invoke" and isinstance(value := activity.get("value"), dict):
        activity = activity | {"value": {k: v for k, v in value.items() if k not in _PROOFS}}
    return _without_links(activity)


def _without_links(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _without_links(item) for name, item in value.items() if name not in _LINKS}
    return list(map(_without_links, value)) if isinstance(value, list) else value
