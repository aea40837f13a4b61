"""All that it takes to answer an interaction, in a form that may be stored.

An interaction's token lets its bearer post as the bot, so it is encrypted under the bot's own.
"""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken

from msglife_core.sdk import Json, Secret

from .errors import DeadToken


def route_of(interaction: Json, bot_token: Secret) -> dict[str, Json]:
    return {
        "id": interaction["id"],
        "application_id": interaction.get("application_id"),
        "sealed_token": _cipher(bot_token).encrypt(interaction["token"].encode()).decode(),
    }


def token_in(route: Json, bot_token: Secret) -> str:
    """Raises `DeadToken` if the bot's token has been reset since."""
    try:
        return _cipher(bot_token).decrypt(route["sealed_token"]).decode()
    except InvalidToken:
        raise DeadToken from None


def _cipher(bot_token: Secret) -> Fernet:
    key = hmac.digest(bot_token.reveal().encode(), b"interaction tokens", "sha256")
    return Fernet(base64.urlsafe_b64encode(key))
