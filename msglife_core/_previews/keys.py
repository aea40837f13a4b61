"""A turn's preview has the same key in every run, so that a rerun takes it over."""

_PREFIX = "turn:"


def preview_of_turn(turn: int) -> str:
    return f"{_PREFIX}{turn}"


def turn_of_preview(key: str) -> int | None:
    return int(key.removeprefix(_PREFIX)) if key.startswith(_PREFIX) else None
