"""Proving that a webhook came from Teams, for this bot, from an organisation that it serves."""

from functools import partial

import jwt
from attrs import frozen

from msglife_core.sdk import Context, Json, SigningKeys

from .addresses import is_guid
from .keys import fetch_keys
from .settings import Settings

_CHANNEL = "msteams"
_CLOCK_SKEW = 300
_LONGEST_TOKEN = 16_000
# Old keys are trusted for long, since Teams may never repeat a webhook that was answered with 503.
_KEYS_TRUSTED_FOR = 7 * 24 * 3600
_NOT_FROM_TEAMS = "If Teams sent it, check openid_url and issuer. If not, there is nothing to do"


class Unverified(Exception):
    """Why a request is refused, and what to do. Only a tenant's id, in brackets, varies."""


@frozen
class Origin:
    """What a verified request says of where it came from."""

    service_url: str
    """Microsoft signed it, so the bot's token may go there."""
    tenant: str


class Verifier:
    """The whole check of the Bot Connector's token."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keys = SigningKeys(
            partial(fetch_keys, settings.openid_url), trusted_for=_KEYS_TRUSTED_FOR
        )

    async def verify(self, authorization: str, activity: Json, context: Context) -> Origin:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise Unverified(
                "it has no bearer token. If Teams sent it, have your proxy pass on the "
                "Authorization header"
            )
        key = await self._keys.find(_key_id(token), context)
        if key is None:
            raise Unverified(f"its token names a key that Microsoft lacks. {_NOT_FROM_TEAMS}")
        claims = self._claims(token, key)
        _require_current(claims, context.clock.now())
        # In the bot's other channels, such as Web Chat, senders choose their own ids.
        if _at(activity, "channelId") != _CHANNEL:
            raise Unverified("it is from another of the Azure Bot's channels. Write from Teams")
        if _CHANNEL not in (key.get("endorsements") or ()):
            raise Unverified(f"its token's key is not endorsed for Teams. {_NOT_FROM_TEAMS}")
        return Origin(self._service_url(claims, activity), self._tenant(activity))

    def _claims(self, token: str, key: Json) -> dict[str, Json]:
        app_id = self._settings.app_id.lower()
        try:
            return jwt.decode(
                token,
                jwt.PyJWK(key, "RS256"),
                algorithms=["RS256"],
                issuer=self._settings.issuer.rstrip("/"),
                audience=[app_id, f"api://{app_id}", f"api://botid-{app_id}"],
                # PyJWT would judge these by the machine's clock, and not by the host's.
                options={"verify_exp": False, "verify_nbf": False, "verify_iat": False},
            )
        except jwt.InvalidAudienceError:
            raise Unverified(
                "its token is for another bot. Set app_id to the Azure Bot's Microsoft App ID"
            ) from None
        except jwt.InvalidIssuerError:
            raise Unverified(f"its token has another issuer. {_NOT_FROM_TEAMS}") from None
        except jwt.PyJWTError:
            raise Unverified(f"its token is not one of Microsoft's. {_NOT_FROM_TEAMS}") from None

    def _service_url(self, claims: dict[str, Json], activity: Json) -> str:
        url = _at(claims, "serviceurl").rstrip("/")
        if not url or url != _at(activity, "serviceUrl").rstrip("/"):
            raise Unverified(f"its serviceUrl is not the one in its token. {_NOT_FROM_TEAMS}")
        if not url.startswith(("https://", self._settings.service_url.partition("//")[0] + "//")):
            raise Unverified(f"its serviceUrl does not use HTTPS. {_NOT_FROM_TEAMS}")
        return url

    def _tenant(self, activity: Json) -> str:
        named = _at(activity, "channelData", "tenant", "id")
        tenant = (named or _at(activity, "conversation", "tenantId")).lower()
        if not self._settings.serves(tenant):
            raise Unverified(
                f"it is from another organisation ({tenant if is_guid(tenant) else 'unnamed'}). "
                "To serve that one, add its id to other_tenants"
            )
        return tenant


def _key_id(token: str) -> str:
    try:
        is_plausible = len(token) <= _LONGEST_TOKEN and token.isascii()
        id = _at(jwt.get_unverified_header(token), "kid") if is_plausible else ""
    except (jwt.PyJWTError, RecursionError):
        id = ""
    if not id:
        raise Unverified(f"its token is malformed. {_NOT_FROM_TEAMS}")
    return id


def _require_current(claims: dict[str, Json], now: float) -> None:
    match claims.get("nbf", 0), claims.get("iat", 0), claims.get("exp"):
        case int() | float() as start, int() | float() as issue, int() | float() as end:
            if max(start, issue) - _CLOCK_SKEW <= now < end + _CLOCK_SKEW:
                return
    raise Unverified("its token has expired, or is not valid yet. Check this machine's clock")


def _at(value: Json, *path: str) -> str:
    """The string at `path`, or an empty one."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""
