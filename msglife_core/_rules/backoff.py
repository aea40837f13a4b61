"""How long to wait before trying again."""

LONGEST_BACKOFF = 60.0


def backoff(
    failures: int, jitter: float, *, first: float = 0.5, longest: float = LONGEST_BACKOFF
) -> float:
    """Doubles with each failure. `jitter`, in [0, 1), takes up to half off."""
    return min(first * 2.0 ** min(failures - 1, 30), longest) * (1 - jitter / 2)
