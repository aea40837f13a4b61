"""What Microsoft's refusals mean, and what to do about each."""

from msglife_core.sdk import (
    ACCOUNT_SCOPE,
    HTTP_REFUSALS,
    FailureKind,
    PlatformError,
    classify,
    not_posted,
    parse_json,
)
from msglife_core.sdk.http import Response

_LONGEST_EXPLANATION = 300
_REFUSALS = HTTP_REFUSALS | {405: FailureKind.PERMISSION}
_BLOCKED = "The person has blocked or removed the app, or the channel's moderation bars bots."
_GONE = {
    "ConversationBlockedByUser": _BLOCKED,
    "MessageWritesBlocked": _BLOCKED,
    "BotNotInConversationRoster": "Add the app to that team or chat.",
    "ConversationNotFound": "Check the address: it, or the thread, may have been deleted.",
}
_ADVICE = {
    **_GONE,
    "BotDisabledByAdmin": "Ask an administrator to allow the app in the Teams admin center.",
    "BotNotRegistered": "Check app_id, and add Microsoft Teams to the Azure Bot's channels.",
    "ForbiddenOperationException": "Install the app for that person.",
    "InvalidBotApiHost": "Set service_url to the address of the tenant's cloud.",
    "NotEnoughPermissions": "Give the app that permission in its manifest, and install it again.",
}
_ADVICE_BY_STATUS = {
    401: "Check that app_id and tenant_id are the Azure Bot's. If its type is multi-tenant, "
    'set login_tenant = "botframework.com".',
    403: "Check that the app is installed there, and that an administrator allows it.",
}
_LOGIN_ADVICE = {
    7000215: "Set client_secret to the secret's Value, not its Secret ID.",
    7000222: "Make a new secret under the app's Certificates & secrets, and set client_secret.",
    700016: "Check app_id, and that the app is registered in tenant_id.",
    7000229: "Create the app's service principal: `az ad sp create --id APP_ID`.",
    90002: "Set tenant_id to the app's Directory (tenant) ID.",
}


def connector_error(
    response: Response, *, is_in_thread: bool = False, has_one_tenant: bool = False
) -> PlatformError:
    status, (code, message) = response.status, _code_and_message(response)
    advice = _ADVICE.get(code) or _ADVICE_BY_STATUS.get(status, "")
    detail = _explained(f"Teams answered {status} {code}", message, advice)
    if (status, code) == (403, "InvalidBotApiHost") and has_one_tenant:
        # Every message would meet it, so the account pauses and keeps its queue.
        return not_posted(detail, FailureKind.AUTH)
    if status == 412:
        # Two writes met in one conversation, and Microsoft does not say that this one lost.
        return PlatformError(FailureKind.TRANSIENT, detail, retry_after=response.retry_after)
    # To Teams a thread is a conversation, so its deletion has the code of the channel's.
    wait, is_gone = response.retry_after, code in _GONE and not (is_in_thread and status == 404)
    return classify(_REFUSALS, status, detail=detail, retry_after=wait, recipient_gone=is_gone)


def login_error(response: Response) -> PlatformError:
    body, status = response.json_object(), response.status
    heading = f"Microsoft Entra ID answered {status} {body.get('error', '')}"
    # The rest of a description is for Microsoft's support.
    message = str(body.get("error_description", "")).partition("Trace ID:")[0]
    is_passing = body.get("error") in (None, "temporarily_unavailable", "server_error")
    if status not in (400, 401, 403) or is_passing:
        detail = _explained(heading, message, "")
        return not_posted(detail, retry_after=response.retry_after, scope=ACCOUNT_SCOPE)
    advice = next(
        (advice for code, advice in _LOGIN_ADVICE.items() if f"AADSTS{code}:" in message),
        "Check app_id, client_secret and tenant_id.",
    )
    return not_posted(_explained(heading, message, advice), FailureKind.AUTH)


def _code_and_message(response: Response) -> tuple[str, str]:
    body = response.json_object()
    error = body["error"] if isinstance(body.get("error"), dict) else body
    code, message = str(error.get("code") or ""), str(error.get("message") or "")
    # The chat service's own errors come as JSON within the message.
    match parse_json(message):
        case {"subCode": str(inner), **rest}:
            return inner, str(rest.get("details") or "")
    return code, message


def _explained(heading: str, message: str, advice: str) -> str:
    message = " ".join(message.split())[:_LONGEST_EXPLANATION].rstrip(".")
    said = ": ".join(filter(None, (heading.strip()[:_LONGEST_EXPLANATION], message)))
    return f"{said}. {advice}" if advice else said
