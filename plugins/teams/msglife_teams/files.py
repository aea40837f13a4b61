"""Fetching what a message links to, without giving the bot's token to a host that it names."""

import base64
import hmac
import re
from collections.abc import AsyncIterator, Callable

from cryptography.fernet import Fernet, InvalidToken

from msglife_core.sdk import Context, FailureKind, Json, Secret, not_posted

_ORIGIN = re.compile(r"https?://[^/]*")
_ATTACHMENT = re.compile(r"(/[\w-]+)*/v3/attachments/[\w-]+(/views/\w+)?", re.ASCII)


class Links:
    """A file's link may be all that it takes to read it, so it is stored only encrypted."""

    def __init__(self, client_secret: Secret) -> None:
        self._has_secret = bool(client_secret)
        key = hmac.digest(client_secret.reveal().encode(), b"msglife-teams links", "sha256")
        self._cipher = Fernet(base64.urlsafe_b64encode(key))

    def ref(self, url: str, service_url: str) -> Json:
        """How to fetch `url`, from a webhook that was verified for `service_url`."""
        service, access = _ORIGIN.match(service_url), "public"
        if service and url.startswith(f"{service[0]}/"):
            access = "token" if _ATTACHMENT.fullmatch(url, service.end()) else "service"
        # A link that needs the bot's token is no secret. It is stored as it is, and so outlasts a
        # change of client_secret.
        if access == "token":
            return {"link": url, "access": access}
        link = self._cipher.encrypt(url.encode()).decode() if self._has_secret else ""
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
            why = (
                "The process that took the file's webhook had another client_secret, or none. "
                "Give every process the same, and ask for the file again"
            )
            raise not_posted(why, FailureKind.NOT_FOUND) from None
        context.conceal(url.partition("?")[2], is_brief=True)
        http = context.http
        return http.download(url) if ref["access"] == "service" else http.download_public(url)
