"""What a person sent, as text and attachments."""

import mimetypes

from msglife_core.sdk import Json, Media, MediaKind, words

FILE_NOT_TAKEN = 131052
"""The error for a person's file that WhatsApp has not kept, such as one of over 100 MB."""

_FILES = ("image", "video", "audio", "document", "sticker")
# Python's table of types lacks these, or has them under another extension.
_EXTENSIONS = {"audio/ogg": ".ogg", "audio/mp4": ".m4a", "image/webp": ".webp"}


def text_of(message: Json) -> str:
    text, context = _body(message), message.get("context") or {}
    if context.get("forwarded") or context.get("frequently_forwarded"):
        text = words.forward(text)
    return words.join(_ad(message.get("referral")), _product(context.get("referred_product")), text)


def choice_of(message: Json) -> str | None:
    """The value of the button or the row that was tapped, if one was."""
    match message:
        case {"type": "interactive", "interactive": {"button_reply": tap} | {"list_reply": tap}}:
            return str(tap.get("id") or tap["title"])
        case {"type": "button", "button": tap}:
            return str(tap.get("payload") or tap["text"])
    return None


def media_of(message: Json) -> tuple[Media, ...]:
    if (kind := message["type"]) not in _FILES or _has_lost_file(message):
        return ()
    file = message[kind]
    media_type = file.get("mime_type", "application/octet-stream").partition(";")[0].strip()
    extension = _EXTENSIONS.get(media_type) or mimetypes.guess_extension(media_type) or ""
    shown_as = MediaKind.FILE if kind == "document" else MediaKind.of(media_type)
    if file.get("voice"):
        kind, shown_as = "voice", MediaKind.VOICE
    name, id = str(file.get("filename") or kind + extension), str(file["id"])
    return (Media(id, name, shown_as, media_type, id=str(file.get("sha256") or id)),)


def _has_lost_file(message: Json) -> bool:
    return any(error.get("code") == FILE_NOT_TAKEN for error in message.get("errors") or ())


def _body(message: Json) -> str:
    match message["type"]:
        case kind if _has_lost_file(message):
            caption = str((message.get(kind) or {}).get("caption") or "")
            return words.join(caption, words.unsupported("a file that is too large or damaged"))
        case "text":
            return str(message["text"]["body"])
        case "sticker":
            return words.sticker()
        case kind if kind in _FILES:
            return str(message[kind].get("caption") or "")
        case "location":
            return _location(message["location"])
        case "contacts":
            return "\n".join(map(_contact, message["contacts"]))
        case "order":
            return _order(message["order"])
        case "interactive" if reply := message.get("interactive", {}).get("nfm_reply"):
            return words.join(words.note("Form", reply.get("body")), reply.get("response_json", ""))
        case "unsupported":
            return words.unsupported(message.get("unsupported", {}).get("type") or "message")
        case kind:
            return words.unsupported(kind)


def _location(place: Json) -> str:
    names = place.get("name"), place.get("address")
    where = words.location(place["latitude"], place["longitude"], *names)
    return words.join(where, place.get("url", ""))


def _contact(card: Json) -> str:
    def each(plural: str, *keys: str) -> list[str]:
        items = card.get(plural) or ()
        return [" ".join(str(item[key]) for key in keys if item.get(key)) for item in items]

    return words.contact(
        (card.get("name") or {}).get("formatted_name", ""),
        *(card.get("org") or {}).values(),
        *(phone.get("phone") or phone.get("wa_id") for phone in card.get("phones") or ()),
        *each("emails", "email"),
        *each("urls", "url"),
        *each("addresses", "street", "city", "state", "zip", "country"),
        card.get("birthday") and f"born {card['birthday']}",
    )


def _order(order: Json) -> str:
    line = "- {quantity} x {product_retailer_id} at {item_price} {currency}"
    heading = words.note("Order", f"catalog {order['catalog_id']}")
    items = (line.format_map(item) for item in order["product_items"])
    return words.join("\n".join([heading, *items]), order.get("text") or "")


def _ad(referral: Json) -> str:
    """The advertisement or the post that the person tapped to open the chat."""
    if not referral:
        return ""
    kind = "From a post" if referral.get("source_type") == "post" else "From an ad"
    return words.note(kind, *map(referral.get, ("headline", "body", "source_url")))


def _product(product: Json) -> str:
    return words.note("About a product", product["product_retailer_id"]) if product else ""
