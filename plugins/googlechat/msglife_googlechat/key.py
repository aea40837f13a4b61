"""A service account's key, as Google Cloud issues it."""

from functools import lru_cache

from attrs import field, frozen
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from msglife_core.sdk import Secret, parse_json

HOW_TO_GET_ONE = (
    "Create a JSON key in Google Cloud, under IAM & Admin > Service Accounts > Keys, "
    "and set key to the whole content of that file"
)


@frozen
class Key:
    """What the channel uses of the key's file."""

    project: str
    email: str
    id: str
    token_url: str
    private: RSAPrivateKey = field(repr=False)


# Cached, since checking an RSA key takes tens of milliseconds.
@lru_cache(maxsize=16)
def read_key(key: Secret) -> Key:
    """Raises `ValueError`, which quotes nothing of the key."""
    match parse_json(key.reveal()):
        case {
            "type": "service_account",
            "project_id": str(project),
            "client_email": str(email),
            "private_key_id": str(id),
            "private_key": str(pem),
            "token_uri": str(token_url),
        }:
            return Key(project, email, id, token_url, _private_key(pem))
        case dict():
            raise ValueError(f"key is JSON, but not a service account's key. {HOW_TO_GET_ONE}.")
    raise ValueError(f"key is not JSON. {HOW_TO_GET_ONE}, not to its path.")


def _private_key(pem: str) -> RSAPrivateKey:
    try:
        private = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        private = None
    if not isinstance(private, RSAPrivateKey):
        raise ValueError(f"key has a damaged private_key. {HOW_TO_GET_ONE}.")
    return private
