"""Reading `account:conversation`."""

from .errors import AddressError

_LONGEST_ADDRESS = 600


def split_address(address: str) -> tuple[str, str]:
    if not isinstance(address, str) or len(address) > _LONGEST_ADDRESS:
        raise AddressError(f"An address is a string of up to {_LONGEST_ADDRESS} characters.")
    account, _, conversation = address.partition(":")
    account, conversation = account.strip(), conversation.strip()
    if not (account and conversation and conversation.isprintable()):
        raise AddressError(
            f"{address!r} is not an address; write account:conversation, like console:me."
        )
    return account, conversation
