"""What a channel's id says about it."""


def is_direct(channel: str) -> bool:
    return channel.startswith("D")
