"""The characters that Messages adds to the text that it stores."""

DEBRIS = "\0\ufeff\ufffd\ufffe\uffff"
"""What decoding an archived message body can leave in front of its text."""
ATTACHMENT_PLACEHOLDER = "\N{OBJECT REPLACEMENT CHARACTER}"


def typed_text(text: str) -> str:
    return text.replace(ATTACHMENT_PLACEHOLDER, "").lstrip(DEBRIS)
