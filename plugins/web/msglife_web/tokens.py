"""Who may do what.

Every credential travels in the `Authorization` header, which a browser never adds by itself.
There is no cookie, so a request from another site has nothing to borrow.
"""

import hashlib
import hmac
import os
import re
from collections.abc import Mapping
from enum import Enum

from itsdangerous import TimestampSigner

from msglife_core import ConfigError

from . import limits

_TOKEN = re.compile(rf"[!-~]{{{limits.SHORTEST_TOKEN},}}")
_HOW_TO_MAKE_ONE = "Make one with `openssl rand -hex 24`."


class Role(Enum):
    """What a credential is for."""

    OPERATOR = "the operator's token"
    CONSOLE = "a console's session"
    SENDER = "a token that only sends"
    SCRAPER = "a token that only reads metrics"


_VARIABLES = {
    Role.OPERATOR: "MSGLIFE_API_TOKEN",
    Role.SENDER: "MSGLIFE_API_SEND_TOKEN",
    Role.SCRAPER: "MSGLIFE_API_METRICS_TOKEN",
}


class Tokens:
    """Tells a request's role. A token that is not given is read from the environment."""

    def __init__(self, given: Mapping[Role, str | None]) -> None:
        tokens = {
            role: token
            for role, variable in _VARIABLES.items()
            if (token := given.get(role) or os.environ.get(variable, "").strip())
        }
        _check(tokens)
        self._digests = {role: _digest(token) for role, token in tokens.items()}
        # Signed with the token, a session survives a restart, and ends when the token changes.
        self._sessions = TimestampSigner(
            tokens[Role.OPERATOR], salt="msglife console", digest_method=hashlib.sha256
        )

    def role_of(self, authorization: str) -> Role | None:
        scheme, _, credential = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return None
        credential = credential.strip()
        offered = _digest(credential)
        for role, digest in self._digests.items():
            if hmac.compare_digest(offered, digest):
                return role
        is_session = self._sessions.validate(credential, max_age=limits.SESSION_SECONDS)
        return Role.CONSOLE if is_session else None

    def new_session(self) -> str:
        """What the console keeps in the browser, in place of the token."""
        return self._sessions.sign("session").decode()


def _check(tokens: Mapping[Role, str]) -> None:
    if Role.OPERATOR not in tokens:
        raise ConfigError(f"The API needs a token in MSGLIFE_API_TOKEN. {_HOW_TO_MAKE_ONE}")
    for role, token in tokens.items():
        if not _TOKEN.fullmatch(token):
            raise ConfigError(
                f"{_VARIABLES[role]} must be {limits.SHORTEST_TOKEN} or more ASCII characters, "
                f"with no space. {_HOW_TO_MAKE_ONE}"
            )
    if len(set(tokens.values())) < len(tokens):
        raise ConfigError(f"{', '.join(map(_VARIABLES.__getitem__, tokens))} must differ.")


def _digest(token: str) -> bytes:
    """Digests are all of one length, so comparing them does not even tell a token's."""
    return hashlib.sha256(token.encode()).digest()
