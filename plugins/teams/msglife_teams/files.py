"""Fetching what a message links to, without giving the bot's token to a host that it names."""

import base64
import hmac
import re
from collections.abc import AsyncIterator, Callable

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from msglife_core.sdk import Context, FailureKind, Json, Secret, not_posted

_ORIGIN = re.compile(r"https?://[^/]*")
_ATTACHMENT = re.compile(r"(/[\w-]+)*/v3/attachments/[\w-]+(/views/\w+)?", re.ASCII)


class Links:
    """A file's link may be all that it takes to read it, so it is stored encrypted."""

    def __init__(self, client_secret: Secret) -> None:
        # A process that only takes webhooks may have no secret.
        self._cipher = MultiFernet([_cipher_for(client_secret.reveal()), _cipher_for("")])

    def ref(self, url: str, service_url: str) -> Json:
        """How to fetch `url`, from a webhook that was verified for `service_url`."""
        service, access = _ORIGIN.match(service_url), "public"
        if service and url.startswith(f"{service[0]}/"):
            access = "token" if _ATTACHMENT.fullmatch(url, service.end()) else "service"
        # One that needs the token is no secret, and so outlasts a new client_secret.
        link = url if access == "token" else self._cipher.encrypt(url.encode()).decode()
        return {"link": link, "access": access}

    def fetch(
        self,
        ref: Json,
        context: Context,
        with_token: Callable[[str, Context], AsyncIterator[bytes]],
    ) -> AsyncIterator[bytes]:
        if ref["access"] == "token":
            return with_token(ref["link"], context)
        try:
            url = self._cipher.decrypt(ref["link"]).decode()
        except InvalidToken:
            why = "The file came while the bot had another client_secret. Ask for it again"
            raise not_posted(why, FailureKind.NOT_FOUND) from None
        context.conceal(url.partition("?")[2], is_brief=True)
        http = context.http
        return http.download(url) if ref["access"] == "service" else http.download_public(url)


def _cipher_for(secret: str) -> Fernet:
    key = hmac.digest(secret.encode(), b"msglife-teams links", "sha256")
    return Fernet(base64.urlsafe_b64encode(key))
