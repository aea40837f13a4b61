"""Verifying that a request is Google Chat's, and is meant for this app."""

from collections import defaultdict
from functools import partial

import jwt

from msglife_core.sdk import Context, Json, RareWarning, SigningKeys, WebhookRequest

from .certificates import fetch_keys
from .settings import Settings

_CHAT = "chat@system.gserviceaccount.com"
_CHAT_CERTS = f"https://www.googleapis.com/service_accounts/v1/metadata/x509/{_CHAT}"
_GOOGLE = ("https://accounts.google.com", "accounts.google.com")
_GOOGLE_CERTS = "https://www.googleapis.com/oauth2/v1/certs"
_ADD_ON = "service-{}@gcp-sa-gsuiteaddons.iam.gserviceaccount.com"
_CLOCK_ERROR = 300
_KEYS_TRUSTED_FOR = 24 * 3600
_CHECK_AUDIENCE = (
    "If it was Chat's, make audience exactly the project number or the endpoint URL, whichever "
    "the Chat API's configuration page has as its Authentication Audience"
)


class _Unproved(Exception):
    """Why a request is refused. It quotes nothing of the request, which anybody may have sent."""


class Verifier:
    """Checks a request's bearer token, in the one form that the settings call for."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        usual = _GOOGLE_CERTS if settings.has_url_audience else _CHAT_CERTS
        fetch = partial(fetch_keys, settings.certs_url or usual)
        self._keys = SigningKeys(fetch, trusted_for=_KEYS_TRUSTED_FOR)
        # Each reason has its own rare warning, so that a stranger's requests cannot hide a mistake
        # in the settings.
        self._warnings = defaultdict[str, RareWarning](RareWarning)

    async def admits(self, request: WebhookRequest, context: Context) -> bool:
        try:
            claims = await self._signed_claims(request, context)
            self._check_sender(claims)
            _check_time(claims, context.clock.now())
        except _Unproved as error:
            why = str(error)
            self._warnings[why]("A webhook of account %s was refused. %s.", context.account, why)
            return False
        return True

    async def _signed_claims(self, request: WebhookRequest, context: Context) -> Json:
        settings = self._settings
        if not settings.audience:
            raise _Unproved("To receive by webhook, set audience")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.isascii():
            raise _Unproved("It has no bearer token. A proxy must pass on the Authorization header")
        try:
            id = jwt.get_unverified_header(token).get("kid", "")
            if not (key := await self._keys.find(id, context)):
                raise _Unproved(f"Its token is signed with an unknown key. {_CHECK_AUDIENCE}")
            return jwt.decode(
                token,
                jwt.Key.load(key, "RS256"),
                audience=settings.audience,
                issuer=_GOOGLE if settings.has_url_audience else _CHAT,
                # PyJWT would judge the times by the system's clock, and not by the host's.
                options={"verify_exp": False, "verify_iat": False, "verify_nbf": False},
            )
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
            raise _Unproved(f"Its token is meant for another app. {_CHECK_AUDIENCE}") from None
        except jwt.InvalidTokenError:
            raise _Unproved("Its token is forged or damaged, so there is nothing to mend") from None

    def _check_sender(self, claims: Json) -> None:
        """Google signs a token for any URL, for any of its customers who asks."""
        if not self._settings.has_url_audience:
            return
        project = self._settings.add_on_project
        expected = _ADD_ON.format(project) if project else _CHAT
        if claims.get("email") != expected or claims.get("email_verified") is not True:
            raise _Unproved(
                f"Its token is not from {expected}. Set add_on_project to the project's number "
                "if the app is a Workspace add-on, and otherwise leave it out"
            )


def _check_time(claims: Json, now: float) -> None:
    match claims:
        case {"iat": int(issued), "exp": int(expires)}:
            if issued - _CLOCK_ERROR <= now <= expires + _CLOCK_ERROR:
                return
    raise _Unproved("Its token is out of date. If that goes on, set this machine's clock")
