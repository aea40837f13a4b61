"""Changing a message by the key that it was sent with."""

from fastapi import Response
from pydantic import BaseModel

from msglife_core import InvalidMessage

from ..problems import blaming
from ..routing import OPERATORS, SENDERS, TheHost, router_for
from .blame import blaming_message
from .given import Address, Content, Given, Key, Moment
from .sending import QUEUED, answer
from .shown import Result

sending_router = router_for(SENDERS, "sending")
router = router_for(OPERATORS, "outbox")


class Keyed(Given):
    """A message, as its sender knows it."""

    to: Address
    key: Key


class Wording(Keyed, Content):
    """What the message is to say now. It must fit one message, and takes no poll."""


class NewTime(Keyed):
    """When the message is to go."""

    send_at: Moment


class Timely(BaseModel):
    """Whether a change came in time."""

    in_time: bool


@sending_router.post("/v1/keys/upsert", response_model=Result, responses=QUEUED)
async def upsert(given: Wording, host: TheHost) -> Response:
    """Send the message that `key` names, or give it these words. The latest wording wins."""
    with blaming_message(given, (), given.key):
        return answer(await host.upsert(given.to, given.message(()), key=given.key))


@router.post("/v1/keys/cancel")
async def cancel(given: Keyed, host: TheHost) -> Timely:
    """It is not in time if some of the message may have gone, or there is none."""
    with blaming("key", InvalidMessage), blaming("to"):
        return Timely(in_time=await host.cancel(given.to, key=given.key))


@router.post("/v1/keys/reschedule")
async def reschedule(given: NewTime, host: TheHost) -> Timely:
    """It is not in time if the message no longer waits."""
    with blaming("key", InvalidMessage), blaming("to"):
        return Timely(in_time=await host.reschedule(given.to, key=given.key, send_at=given.send_at))
