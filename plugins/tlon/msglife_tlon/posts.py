"""One shape for a message, out of the many in which a ship reports it."""

from collections.abc import Iterator

from attrs import frozen

from msglife_core.sdk import Json

from .errors import garbled, log
from .ids import MessageId, canonical_id, is_channel, number

_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


@frozen
class Post:
    """A post, a DM or a reply to either."""

    conversation: str
    id: MessageId
    time: int
    """When it arrived, as an Urbit date: by the host's clock in a channel, else by our ship's."""
    author: str
    essay: dict[str, Json] | None
    """None if it was deleted."""
    revision: int = 0

    @property
    def sent(self) -> int | None:
        return self.essay.get("sent") if self.essay else None


def post_in_fact(fact: Json) -> Post | None:
    """The message that a subscription reports as new, edited or, in a channel, deleted."""
    try:
        return _post_in_fact(fact)
    except _MALFORMED:
        raise garbled("a message") from None


def _post_in_fact(fact: Json) -> Post | None:
    match fact:
        case {"nest": nest, "response": {"post": post}} if is_channel(nest):
            match post["r-post"]:
                case {"set": record}:
                    return _post(nest, record, post["id"], post["id"])
                case {"reply": {"id": id, "r-reply": {"set": record}}}:
                    return _post(nest, record, id, id, parent=post["id"])
        case {"whom": whom, "id": id, "response": {"add": added}}:
            return _post(whom, added, id, added["time"])
        case {"whom": whom, "id": parent, "response": {"reply": reply}} if "add" in reply["delta"]:
            added = reply["delta"]["add"]
            return _post(whom, added, reply["id"], added["time"], parent=parent)
    return None


def posts_in_records(conversation: str, records: Json, *, lenient: bool = False) -> list[Post]:
    """Read a scry's map from times to posts, and the replies under them, oldest first.

    Raises if one is malformed, unless `lenient`: only a whole list can prove an absence.
    """
    if not isinstance(records, dict):
        raise garbled("a list of messages")
    posts: list[Post] = []
    for time, record in records.items():
        try:
            posts.extend(_with_replies(conversation, record, time))
        except _MALFORMED:
            if not lenient:
                raise garbled("a message") from None
            log.warning("Skipped a message in %s that cannot be read: %s", conversation, time)
    return sorted(posts, key=lambda post: post.time)


def _with_replies(conversation: str, record: Json, time: str) -> Iterator[Post]:
    seal = record.get("seal", record)
    yield _post(conversation, record, seal["id"], seal.get("time", time))
    for key, reply in (seal.get("replies") or {}).items():
        own = reply.get("seal", reply)
        # Outside channels the key is an id, and a tombstone then has no time of its own.
        arrived = own.get("time") or key.rpartition("/")[2]
        yield _post(conversation, reply, own["id"], arrived, parent=seal["id"])


def _post(conversation: str, record: Json, id: str, time: str, parent: str | None = None) -> Post:
    is_deleted = record.get("type") == "tombstone"
    essay = None if is_deleted else record["reply-essay" if parent else "essay"]
    author = (record if essay is None else essay)["author"]
    own = canonical_id(id, conversation)
    return Post(
        conversation,
        MessageId(canonical_id(parent, conversation), own) if parent else MessageId(own),
        number(time),
        author if isinstance(author, str) else author["ship"],
        essay,
        number(record.get("revision", 0)),
    )
