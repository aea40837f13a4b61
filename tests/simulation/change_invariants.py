"""The promises about broadcasts, and about messages that change after they are accepted."""

from collections import Counter
from itertools import pairwise

from msglife_core._model.intent import State
from msglife_core.sdk import DUPLICATE_MARK, Operation

from .invariants import name_in

# A `datetime` keeps microseconds.
_ROUNDING = 1e-5


def _posts(outcome, texts, *chats):
    return [post for c in chats for text in texts for post in outcome.posts_of[name_in(c, text)]]


def _is_whole(outcome, texts, chat):
    return all(_posts(outcome, [text], chat) for text in texts)


def _chain(outcome, message):
    """Its intent at each address, or None where it has not gone."""
    return [outcome.stored_as.get(name_in(chat, message.texts[0])) for chat in message.chats]


def _landings(outcome, upsert):
    return [
        (request, post)
        for request, post in outcome.world.platform.landings
        if request.text.startswith(f"{upsert.key}.")
    ]


def _is_marked(request):
    return request.call.body.endswith(DUPLICATE_MARK)


def _a_cancel_is_true(outcome):
    for message in outcome.world.changer.messages:
        posts = _posts(outcome, message.texts, *message.chats)
        if message.is_cancelled:
            yield from (f"{post.text} was cancelled, and stands as {post.id}" for post in posts)
        for intent in filter(None, _chain(outcome, message)):
            if intent.progress.state is State.CANCELLED and not message.may_be_cancelled:
                yield f"{message.key} is cancelled, which nobody asked for"
    for upsert in outcome.world.changer.upserts:
        for request, post in _landings(outcome, upsert):
            if request.text in upsert.cancelled and not post.is_given_up:
                yield f"{request.text} was cancelled, and was shown in {post.id}"


def _a_moved_message_waits(outcome):
    for message in outcome.world.changer.messages:
        for post in _posts(outcome, message.texts, *message.chats):
            if (early := message.not_before - post.created_by.clock_reached) > _ROUNDING:
                yield f"{post.text} was posted {early:.3f} s early"


def _an_upsert_is_one_message(outcome):
    for upsert in outcome.world.changer.upserts:
        standing = {post for _, post in _landings(outcome, upsert) if not post.is_deleted}
        # A marked send takes over from those in doubt before it, which stay.
        marked_at = [r.made_at for r, _ in _landings(outcome, upsert) if _is_marked(r)]
        unmarked = [p for p in standing if p.created_by.made_at > max(marked_at, default=-1)]
        # A message that cannot be edited stays until its replacement is known to have arrived.
        left = [
            intent
            for intent in outcome.wordings
            if intent.upsert_key == upsert.key
            and intent.id in outcome.world.reported
            and intent.progress.replaces
            and intent.parts[0].operation is Operation.SEND
        ]
        if len(unmarked) > 1 + len(left):
            yield f"{upsert.key} stands as {sorted(post.id for post in unmarked)}"


def _the_last_wording_wins(outcome):
    for upsert in outcome.world.changer.upserts:
        text, result = upsert.wordings[-1]
        posts = [post for _, post in _landings(outcome, upsert)]
        is_shown = any(post.text == text and not post.is_removed_by_bot for post in posts)
        # An earlier wording may have taken these words, and been reported with them.
        ids = {result.id, *(i.id for i in outcome.wordings if i.parts[0].text.text == text)}
        is_told = ids & outcome.world.reported or result.to in outcome.world.uncorrected
        if not (is_shown or upsert.last_may_be_cancelled or is_told):
            yield f"{text} is not shown, but {sorted({post.text for post in posts})}"


def _no_wording_comes_back(outcome):
    for upsert in outcome.world.changer.upserts:
        # After a late send the other is marked, and after a late edit the last wording must win.
        shown = [request.text for request, _ in _landings(outcome, upsert) if not request.is_late]
        yield from (
            f"{then} was shown after {first}" for first, then in pairwise(shown) if then < first
        )


def _a_fallback_goes_when_it_must(outcome):
    ends = outcome.world.disk.first_undelivered_states()
    for message in outcome.world.changer.messages:
        chain = _chain(outcome, message)
        for (before, intent), chat in zip(pairwise(chain), message.chats[1:], strict=True):
            is_due = before is not None and before.id in ends
            if is_due and not intent:
                yield f"{message.key} was {ends[before.id]}, and did not go to {chat}"
            elif not is_due and (intent or _posts(outcome, message.texts, chat)):
                yield f"{message.key} went to {chat} for no reason"
        has_arrived = any(_is_whole(outcome, message.texts, chat) for chat in message.chats)
        is_told = chain[-1] and chain[-1].id in outcome.world.reported
        if not (has_arrived or is_told or message.may_be_cancelled):
            yield f"{message.key} is at none of {message.chats}, and nobody was told"


def _a_fallback_is_marked_after_a_hold(outcome):
    ends = outcome.world.disk.first_undelivered_states()
    for message in outcome.world.changer.messages:
        may_have_arrived = False
        for chat, intent in zip(message.chats, _chain(outcome, message), strict=True):
            for post in _posts(outcome, message.texts, chat):
                if may_have_arrived and not post.is_marked:
                    yield f"{post.text} may have arrived before, and is unmarked in {chat}"
            may_have_arrived |= bool(intent) and ends.get(intent.id) == State.HELD
            may_have_arrived |= _is_whole(outcome, message.texts, chat)


def _a_stopped_broadcast_starts_nobody(outcome):
    for broadcast in outcome.world.changer.broadcasts:
        requests = [r for r in outcome.world.platform.requests if r.text in broadcast.texts]
        for stop in broadcast.stops:
            chats = {r.call.conversation for r in requests if stop.since < r.made_at < stop.until}
            if started := sorted(chats - stop.begun):
                yield f"{broadcast.key} was stopped at {stop.since:.3f}, and then went to {started}"


def _a_broadcasts_counts_are_true(outcome):
    for broadcast in outcome.world.changer.broadcasts:
        key, texts, progress = broadcast.key, broadcast.texts, broadcast.progress
        kinds = {}
        for result in broadcast.undelivered:
            chat = result.to.removeprefix("bot:")
            kind = {"suppressed": "cancelled", "unknown_after_send": "held"}.get(result.status)
            if chat in kinds or chat not in broadcast.chats:
                yield f"{key} lists {chat} once too often"
            kinds[chat] = kind or "failed"
            if kind == "cancelled" and (_posts(outcome, texts, chat) or not broadcast.is_cancelled):
                yield f"{key} is wrongly said to be cancelled for {chat}"
        for chat in sorted(broadcast.chats - kinds.keys()):
            kinds[chat] = "sent"
            if not _is_whole(outcome, texts, chat):
                yield f"{key} is counted as sent to {chat}, and is not there"
        expected = Counter([*kinds.values(), *["total"] * len(broadcast.chats)])
        for name in ("total", "queued", "sent", "failed", "held", "cancelled"):
            if getattr(progress, name) != expected[name]:
                yield f"{key} counts {getattr(progress, name)} as {name}, not {expected[name]}"


def _a_late_failure_is_told(outcome):
    for intent in (*outcome.messages, *outcome.wordings):
        ids = outcome.given_up.intersection(intent.result().receipt.platform_message_ids)
        # The failure of one part waits until an operator has settled another that is held.
        for id in sorted(ids) if intent.progress.state is not State.HELD else ():
            if outcome.world.platform.posts[id].created_by.call.id.startswith(intent.token):
                yield f"the platform gave up {id}, and message {intent.id} still has its receipt"


PROMISES = {
    "a cancel is true": _a_cancel_is_true,
    "a moved message waits": _a_moved_message_waits,
    "an upsert is one message": _an_upsert_is_one_message,
    "the last wording wins": _the_last_wording_wins,
    "no wording comes back": _no_wording_comes_back,
    "a fallback goes when it must": _a_fallback_goes_when_it_must,
    "a fallback is marked after a hold": _a_fallback_is_marked_after_a_hold,
    "a stopped broadcast starts nobody": _a_stopped_broadcast_starts_nobody,
    "a broadcast's counts are true": _a_broadcasts_counts_are_true,
    "a late failure is told": _a_late_failure_is_told,
}
