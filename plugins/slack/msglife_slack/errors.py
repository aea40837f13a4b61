"""What Slack's answers mean. Most errors come with HTTP 200, and a code in the body."""

from collections.abc import Iterator

from msglife_core.sdk import FailureKind, Json, PlatformError, Refusal, classify
from msglife_core.sdk.http import Response

_CODES = {
    # Slack's own failures, which may have posted.
    FailureKind.UNKNOWN: """
        fatal_error internal_error service_unavailable update_failed file_update_failed
        unable_to_share_files list_record_comment_fetch_failed duplicate_channel_not_found
        duplicate_message_not_found
    """,
    FailureKind.TRANSIENT: """
        request_timeout accesslimited org_login_required team_added_to_org
        external_channel_migrating streaming_state_conflict
    """,
    FailureKind.RATE_LIMIT: "ratelimited rate_limited message_limit_exceeded",
    FailureKind.AUTH: """
        not_authed invalid_auth token_revoked token_expired account_inactive not_allowed_token_type
        two_factor_setup_required missing_args
    """,
    FailureKind.PERMISSION: """
        missing_scope no_permission no_access access_denied ekm_access_denied app_access_restricted
        team_access_not_granted forbidden_team enterprise_is_restricted is_bot unknown_method
        deprecated_endpoint method_deprecated method_not_supported_for_channel_type
        not_in_channel is_archived is_inactive channel_is_limited_access messages_tab_disabled
        cannot_dm_bot user_disabled user_not_visible invalid_user_combination
        cannot_reply_to_message send_on_behalf_not_allowed metadata_must_be_sent_from_app
        cant_update_message cant_delete_message cant_broadcast_message edit_window_closed
        posting_to_channel_denied file_uploads_disabled file_uploads_except_images_disabled
        storage_limit_reached file_share_limit_reached not_visible template_not_visible
        not_reactable thread_locked too_many_emoji too_many_reactions user_not_in_channel
        feature_disabled feature_not_enabled channel_type_not_supported
    """,
    FailureKind.NOT_FOUND: """
        team_not_found channel_not_found invalid_channel message_not_found thread_not_found
        user_not_found file_not_found file_deleted file_is_deleted
    """,
    FailureKind.INVALID_PAYLOAD: """
        no_text msg_too_long msg_blocks_too_long block_mismatch markdown_text_conflict
        invalid_attachments too_many_attachments attachment_payload_limit_exceeded
        too_many_contact_cards metadata_too_large as_user_not_supported invalid_thread_ts
        no_dual_broadcast_content_update invalid_name bad_timestamp no_item_specified
        file_type_not_allowed blocked_file_type file_upload_size_restricted missing_file_data
        max_file_sharing_exceeded channels_limit_exceeded alt_txt_too_large snippet_too_large
        unknown_snippet_type unknown_subtype not_enough_users too_many_users
        users_list_not_supplied invalid_cursor invalid_limit invalid_types invalid_ts_latest
        invalid_ts_oldest invalid_arguments missing_argument invalid_arg_name invalid_array_arg
        invalid_charset invalid_form_data invalid_post_type missing_post_type insecure_request
        invalid_chunks missing_recipient_user_id missing_recipient_team_id
    """,
    FailureKind.CONFLICT: "already_reacted",
}
_KINDS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}
_KINDS_BY_PREFIX = {
    "restricted_action": FailureKind.PERMISSION,
    "slack_connect_": FailureKind.PERMISSION,
    "canvas_": FailureKind.PERMISSION,
    "invalid_metadata": FailureKind.INVALID_PAYLOAD,
    "invalid_blocks": FailureKind.INVALID_PAYLOAD,
    "draft_": FailureKind.INVALID_PAYLOAD,
}
_RECIPIENT_GONE = (
    *("user_disabled", "user_not_found"),
    *("channel_not_found", "not_in_channel", "is_archived", "is_inactive"),
)
# These post nothing, or only a preview, so a code that is new to us is a plain refusal.
_CHANGES = (
    *("chat.update", "chat.delete", "reactions.add"),
    *("chat.startStream", "chat.appendStream", "chat.stopStream", "agents.sessions.setStatus"),
)
_ADVICE = {
    "not_in_channel": "invite the bot to the channel",
    "channel_not_found": "a private channel is hidden until the bot is invited",
    "messages_tab_disabled": "turn on the Messages tab under the app's App Home",
    "accesslimited": "allow this machine's address in the app's settings",
}


def result_of(method: str, response: Response, *, scope: str | None = None) -> dict[str, Json]:
    """The body of a success. Anything else raises `Refusal`."""
    body = response.json_object()
    if response.status == 200 and body.get("ok") is True:
        return body
    code = "ratelimited" if response.status == 429 else str(body.get("error", ""))
    kind = _kind_of(code) or (FailureKind.PERMISSION if method in _CHANGES else None)
    raise classify(
        {code: kind} if kind else {},
        # An answer without a code is not Slack's, but a gateway's.
        *((code, response.status) if code else ()),
        detail="; ".join([f"{method}: {code or f'HTTP {response.status}'}", *_notes(code, body)]),
        retry_after=response.retry_after,
        scope=scope,
        recipient_gone=code in _RECIPIENT_GONE,
    )


def is_final(error: PlatformError) -> bool:
    """Whether asking again, from the first page, would draw the same refusal."""
    if isinstance(error, Refusal) and error.is_unlisted and not error.failure.retry_after:
        return True
    return error.failure.kind in (FailureKind.PERMISSION, FailureKind.NOT_FOUND)


def _kind_of(code: str) -> FailureKind | None:
    by_prefix = (kind for prefix, kind in _KINDS_BY_PREFIX.items() if code.startswith(prefix))
    return _KINDS.get(code) or next(by_prefix, None)


def _notes(code: str, body: dict[str, Json]) -> Iterator[str]:
    if code in _ADVICE:
        yield _ADVICE[code]
    match body:
        case {"needed": str(scopes)}:
            yield f"add the scope {scopes} and reinstall the app"
        case {"response_metadata": {"messages": list(messages)}}:
            yield from map(str, messages[:3])
