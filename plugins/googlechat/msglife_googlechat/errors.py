"""What Google's refusals mean: their kind, whether anything was posted, and what to do."""

from attrs import frozen

from msglife_core.sdk import HTTP_REFUSALS, FailureKind, PlatformError, classify, not_posted
from msglife_core.sdk.http import Response

from .key import HOW_TO_GET_ONE

SET_UP_THE_APP = (
    "Enable the Google Chat API in the key's project, fill in its Configuration page, "
    "and resume the account"
)
_ADD_THE_APP = "Check the address, and add the app to that space"
# These concern the project, so every message would meet them.
_PROJECT_REASONS = frozenset(
    {"SERVICE_DISABLED", "BILLING_DISABLED", "CONSUMER_SUSPENDED", "CONSUMER_INVALID"}
    | {"ACCESS_TOKEN_SCOPE_INSUFFICIENT"}
)
_LONGEST_MESSAGE = 500


@frozen
class Refused:
    """An answer other than 200, in the form that Google's APIs share."""

    code: int
    status: str
    message: str
    reasons: frozenset[str]
    retry_after: float | None

    @classmethod
    def of(cls, response: Response) -> "Refused":
        error = response.json_object().get("error")
        error = error if isinstance(error, dict) else {}
        details = error["details"] if isinstance(error.get("details"), list) else []
        return cls(
            response.status,
            str(error.get("status", "")),
            str(error.get("message", "no explanation"))[:_LONGEST_MESSAGE].rstrip("."),
            frozenset(str(item.get("reason")) for item in details if isinstance(item, dict)),
            response.retry_after,
        )

    def __str__(self) -> str:
        return f"Google answered {self.code} {self.status}".rstrip() + f": {self.message}"

    @property
    def is_about_the_project(self) -> bool:
        # A project with no app has no code of its own.
        has_no_app = self.code == 404 and "chat app not found" in self.message.lower()
        return has_no_app or (self.code == 403 and bool(self.reasons & _PROJECT_REASONS))

    @property
    def is_not_found(self) -> bool:
        """Chat itself, and not a gateway, says that what was named does not exist."""
        return self.status == "NOT_FOUND" and not self.is_about_the_project

    @property
    def may_mean_absence(self) -> bool:
        """Chat refuses a message that is gone in the same words as one that is forbidden."""
        return self.is_not_found or (self.code == 403 and "doesn't exist" in self.message)

    @property
    def is_app_removed(self) -> bool:
        return self.code == 403 and "app is not a member" in self.message

    def error(self, *, recipient_gone: bool = False) -> PlatformError:
        if self.is_about_the_project:
            return not_posted(f"{self}. {SET_UP_THE_APP}", FailureKind.AUTH)
        if self.code == 401:
            return not_posted(f"{self}. {HOW_TO_GET_ONE}", FailureKind.AUTH)
        if self.code == 404 and not self.status:
            return not_posted(f"{self}. That is not the Chat API's answer, so check api_url")
        detail = f"{self}. {_ADD_THE_APP}" if self.code == 403 else str(self)
        return classify(
            HTTP_REFUSALS,
            self.code,
            detail=detail,
            retry_after=self.retry_after,
            recipient_gone=recipient_gone,
        )
