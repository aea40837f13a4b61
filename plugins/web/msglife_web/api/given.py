"""What a client may send. An unknown field is refused, so that a misspelling loses nothing."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

import msglife_core as core

from .. import limits


def _moment(given: object) -> datetime:
    """pydantic would also read 3600, which is meant as an age, as a time in 1970."""
    try:
        return datetime.fromisoformat(str(given).upper())
    except ValueError:
        raise ValueError("Input should be a time such as 2030-01-31T09:00:00Z") from None


def one_of(kinds: str) -> WrapValidator:
    """For a union, each of whose members pydantic would report as a field of its own."""

    def validate(given: object, as_usual: ValidatorFunctionWrapHandler) -> object:
        try:
            return as_usual(given)
        except ValidationError:
            raise ValueError(f"Input should be {kinds}") from None

    return WrapValidator(validate)


Moment = Annotated[AwareDatetime, BeforeValidator(_moment)]
Address = Annotated[str, Field(min_length=3, max_length=600, description="`account:conversation`.")]
Key = Annotated[str, Field(min_length=1, max_length=512, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$")]
Place = Annotated[
    str, Field(min_length=1, max_length=600, description="An account, or an address.")
]
Id = Annotated[int, Field(ge=1, le=2**63 - 1)]
Wait = Annotated[float, Field(ge=0, le=limits.LONGEST_WAIT)]
PlatformId = Annotated[str, Field(min_length=1, max_length=512)]
_LONGEST_TEXT = 1024 * 1024
_MOST_CHOICES = 100


class Given(BaseModel):
    """A request's body."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Filter(Given):
    """Narrows a list or an action. Its fields are named as the operator's are."""

    newer_than: Moment | None = None
    older_than: Moment | None = None


class Button(Given):
    """Opens `url`, or else sends back `value`, which defaults to the label."""

    label: str
    value: str = ""
    url: str | None = None


class Poll(Given):
    """A question with options to vote on."""

    question: str
    options: list[str] = Field(max_length=_MOST_CHOICES)
    multiple: bool = False


class Content(Given):
    """What a message says."""

    text: str = Field("", max_length=_LONGEST_TEXT)
    markdown: bool = False
    """Format the text. Otherwise it arrives as typed."""
    buttons: list[Annotated[list[Button], Field(max_length=_MOST_CHOICES)]] = Field(
        default_factory=list, max_length=_MOST_CHOICES
    )
    """A list of rows."""
    poll: Poll | None = None
    thread: PlatformId | None = None
    reply_to: PlatformId | None = None
    """The platform's id of the message that this one answers."""
    quote: str | None = None
    silent: bool = False
    mentions: Annotated[bool | list[PlatformId], one_of("a boolean, or a list of ids")] = False
    """The ids of the people to notify. True lets every mention in the text notify."""

    def message(self, files: Sequence[core.Attachment]) -> core.Message:
        poll = self.poll
        return core.Message(
            core.Markdown(self.text) if self.markdown else self.text,
            attachments=files or (),
            buttons=[[core.Button(b.label, b.value, b.url) for b in row] for row in self.buttons],
            poll=core.Poll(poll.question, poll.options, poll.multiple) if poll else None,
            thread=self.thread,
            reply_to=self.reply_to,
            quote=self.quote,
            silent=self.silent,
            mentions=self.mentions,
        )


class Deliverable(Content):
    """What a message says, and when and for how long to try it."""

    ttl: float = Field(86400, gt=0)
    """Seconds for which to keep trying."""
    send_at: Moment | None = None
    on_unknown: Literal["hold", "resend"] | None = None
    """What to do if nothing can tell whether it arrived. By default, as the account says."""


class NewMessage(Deliverable):
    """A message for one address."""

    to: Address
    wait: Wait = 30
    """Seconds to wait for it to settle. With 0, it is only stored."""
    priority: Literal["urgent", "normal", "bulk"] | None = None
    fallback: list[Address] = Field(default_factory=list, max_length=10)
    """Addresses to try in turn if it fails, expires or is held."""
    dry_run: bool = False
    """Check it, and store and send nothing."""


class NewBroadcast(Deliverable):
    """One message for many addresses."""

    to: list[Address] = Field(min_length=1, max_length=limits.MOST_RECIPIENTS)
