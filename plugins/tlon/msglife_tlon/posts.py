"""One shape for a message, out of the many in which a ship reports it."""

from collections.abc import Iterable

from attrs import Factory, frozen

from msglife_core.sdk import Event, Json, reading

from .errors import garbled
from .ids import MessageId, canonical_id, number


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
    reacts: Json = Factory(dict)
    """Each ship's reaction, if the report had them."""

    @property
    def sent(self) -> int | None:
        return self.essay.get("sent") if self.essay else None


def posts_in_facts(facts: Iterable[Json], unreadable: list[Event]) -> list[Post]:
    """The messages that a subscription reports as new, edited or deleted."""
    posts = []
    for fact in facts:
        with reading(fact, unreadable):
            if post := post_in_fact(fact):
                posts.append(post)
    return posts


def post_in_fact(fact: Json) -> Post | None:
    match fact:
        case {"nest": str(nest), "response": {"post": post}}:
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
        case {"whom": whom, "id": id, "response": {"del": _}}:
            return _deleted_writ(whom, id)
        case {"whom": whom, "id": parent, "response": {"reply": reply}} if "del" in reply["delta"]:
            return _deleted_writ(whom, reply["id"], parent)
    return None


def posts_in_records(
    conversation: str, records: Json, unreadable: list[Event] | None = None
) -> list[Post]:
    """Read a scry's map from times to posts, and the replies under them, oldest first.

    A malformed one is added to `unreadable`. Without that it raises, since only a whole list
    can prove an absence.
    """
    if not isinstance(records, dict):
        raise garbled("a list of messages")
    posts: list[Post] = []
    skipped = [] if unreadable is None else unreadable
    for time, record in records.items():
        with reading(record, skipped):
            seal = record.get("seal", record)
            posts += _replies(conversation, seal, skipped)
            posts.append(_post(conversation, record, seal["id"], seal.get("time", time)))
    if skipped and unreadable is None:
        raise garbled("a message")
    return sorted(posts, key=lambda post: (post.time, bool(post.id.reply)))


def _replies(conversation: str, seal: Json, unreadable: list[Event]) -> list[Post]:
    posts = []
    for time, reply in (seal.get("replies") or {}).items():
        with reading(reply, unreadable):
            id = reply.get("seal", reply)["id"]
            posts.append(_post(conversation, reply, id, time, parent=seal["id"]))
    return posts


def _deleted_writ(conversation: str, id: str, parent: str | None = None) -> Post:
    """Outside channels a deletion has only the id, which names the author and no arrival time."""
    tombstone = {"type": "tombstone", "author": id.partition("/")[0]}
    return _post(conversation, tombstone, id, "0", parent)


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
        record.get("seal", {}).get("reacts") or {},
    )
