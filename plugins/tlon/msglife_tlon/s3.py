"""Presigning a request to S3-compatible storage, by AWS Signature Version 4."""

import hashlib
import hmac
from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote, urlencode, urlsplit

from attrs import field, frozen

_ALGORITHM = "AWS4-HMAC-SHA256"
_VALID_FOR = 3600
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


@frozen
class Signer:
    """An access key, for one region."""

    key_id: str
    secret: str = field(repr=False)
    region: str

    def presign(
        self, url: str, query: Mapping[str, str], headers: Mapping[str, str], now: float
    ) -> str:
        """The URL for a PUT of any body, which must carry `headers`."""
        parts, at = urlsplit(url), f"{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%SZ}"
        host = parts.netloc.lower().removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
        headers = {**headers, "host": host}
        query = {
            **query,
            "X-Amz-Algorithm": _ALGORITHM,
            "X-Amz-Credential": f"{self.key_id}/{self._scope(at)}",
            "X-Amz-Date": at,
            "X-Amz-Expires": str(_VALID_FOR),
            "X-Amz-SignedHeaders": ";".join(sorted(headers)),
        }
        signature = self.signature(parts.path, query, headers)
        return f"{url}?{_canonical(query)}&X-Amz-Signature={signature}"

    def signature(self, path: str, query: Mapping[str, str], headers: Mapping[str, str]) -> str:
        """`path` is percent-encoded, and the names of `headers` are in lower case."""
        at, names = query["X-Amz-Date"], sorted(headers)
        lines = "".join(f"{name}:{headers[name]}\n" for name in names)
        request = ("PUT", path, _canonical(query), lines, ";".join(names), "UNSIGNED-PAYLOAD")
        digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
        key = f"AWS4{self.secret}".encode()
        for step in self._scope(at).split("/"):
            key = hmac.digest(key, step.encode(), "sha256")
        signed = "\n".join((_ALGORITHM, at, self._scope(at), digest))
        return hmac.digest(key, signed.encode(), "sha256").hex()

    def _scope(self, at: str) -> str:
        return f"{at[:8]}/{self.region}/s3/aws4_request"


def _canonical(query: Mapping[str, str]) -> str:
    return urlencode(sorted(query.items()), quote_via=quote)
