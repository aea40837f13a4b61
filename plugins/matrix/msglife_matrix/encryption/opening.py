"""Deciding whether an account encrypts, without needing the extra to be installed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msglife_core.sdk import ConfigError, Context

from ..client import Client
from ..settings import Settings
from .names import VAULT

if TYPE_CHECKING:
    from .machine import Encryption


async def open_encryption(
    settings: Settings, client: Client, context: Context, user: str, device: str | None
) -> Encryption | None:
    """None for an account that has no keys and no passphrase.

    Raises:
        ConfigError: It cannot use its keys. To go on would lose those that are sent to it.
    """
    account, header = f"Account {context.account}", context.state.get(VAULT)
    if not settings.passphrase:
        if header and (header["user"], header["device"]) == (user, device):
            raise ConfigError(f"{account} has encryption keys, but no passphrase; set it again.")
        return None
    if not device:
        raise ConfigError(f"{account}: encryption needs the token of a login, which has a device.")
    try:
        from .machine import Encryption
    except ImportError as error:
        raise ConfigError(
            f"{account} has a passphrase, but encryption needs {error.name}; "
            "install msglife-matrix's `encryption` extra."
        ) from None
    return await Encryption.unlock(settings, client, context, user, device)
