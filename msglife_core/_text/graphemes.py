"""What a reader takes for one character, and how wide it is.

wcwidth is slow to import, so ASCII is answered without it.
"""


def boundary(text: str, position: int, *, since: int) -> int:
    """Return the last place up to `position` that is not inside a grapheme.

    `since` is an earlier such place. Nothing before it is read, which bounds the cost.
    """
    if position <= since or position >= len(text):
        return position
    around = text[position - 1 : position + 1]
    if around.isascii() and around != "\r\n":
        return position

    from wcwidth import grapheme_boundary_before

    window = text[since : position + 1]
    return since + grapheme_boundary_before(window, len(window))


def columns(text: str) -> int:
    """Return how many cells of a monospace font a line takes."""
    if text.isascii():
        return len(text)

    from wcwidth import width

    return width(text, control_codes="ignore")
