"""What reaches a handler only if it asks: groups' updates, calls and changes of number."""

import pytest

from msglife_core.testing import serving

ANN = {"user_id": "US.1", "wa_id": "14155550001", "username": "ann"}


@pytest.fixture
async def hear(whatsapp, start_host, deliver, turns):
    async def keep(turn):
        turns.append(turn)

    async def hear(**value):
        request = whatsapp.webhook(**value)
        await deliver(host, request, request)
        return turns

    async with start_host(whatsapp) as host, serving(host, keep, events=["membership", "other"]):
        yield hear


@pytest.mark.parametrize(
    ("update", "seen"),
    [
        (
            {"type": "group_participants_add", "added_participants": [ANN, {"user_id": "US.2"}]},
            [("membership", "US.1", "US.1", False), ("membership", "US.2", "US.2", False)],
        ),
        (
            {
                "type": "group_participants_remove",
                "initiated_by": "business",
                "removed_participants": [{"input": "14155550001"}, {"input": "US.2"}],
            },
            [("membership", "", "+14155550001", True), ("membership", "", "US.2", True)],
        ),
        ({"type": "group_create", "invite_link": "a-key"}, [("membership", "", None, False)]),
        ({"type": "group_delete"}, [("membership", "", None, True)]),
        ({"type": "group_delete", "errors": [{"code": 1}]}, [("other", "", None, False)]),
        ({"type": "group_join_request_created", **ANN}, [("other", "US.1", None, False)]),
    ],
)
async def test_a_groups_updates(hear, update, seen):
    update = update | {"group_id": "G", "timestamp": "1800000000"}
    turns = await hear(field="group_participants_update", groups=[update])

    assert [(t.kind, t.sender.id, t.member and t.member.id, t.is_removal) for t in turns] == seen
    assert {turn.address for turn in turns} == {"bot:group:G"}
    assert "a-key" not in str(turns[0].raw)


@pytest.mark.parametrize(
    "sides",
    [
        {"direction": "USER_INITIATED", "from_user_id": "US.1", "to": "15550783881"},
        {"direction": "BUSINESS_INITIATED", "from": "15550783881", "to_user_id": "US.1"},
    ],
)
async def test_a_call_is_in_the_persons_chat_without_its_keys(hear, sides):
    call = {"id": "wacid.1", "timestamp": "1800000000", "session": {"sdp": "a-key"}, **sides}
    turns = await hear(field="calls", calls=[call | {"event": e} for e in ("connect", "terminate")])

    assert [(turn.address, turn.text) for turn in turns] == [("bot:US.1", "calls")] * 2
    assert "a-key" not in str(turns[0].raw)


@pytest.mark.parametrize("number", [{}, {"from": "14155550001"}])
async def test_a_new_number_comes_from_the_persons_new_id(hear, number):
    notice = {"type": "user_changed_user_id", "user_id": "US.2", "body": "From US.1 to US.2"}
    message = {"id": "w", "timestamp": "1800000000", "type": "system", "system": notice}
    [turn] = await hear(messages=[message | number])

    assert (turn.sender.id, turn.text) == ("US.2", "system")


@pytest.mark.parametrize("name", ["pin", "keep_in_chat", "poll_update", "reaction"])
async def test_an_unsupported_gesture_is_no_message(hear, name):
    message = {"id": "w", "timestamp": "1800000000", "from_user_id": "US.1", "type": "unsupported"}
    [turn] = await hear(messages=[message | {"unsupported": {"type": name}}])

    assert (turn.kind, turn.text) == ("other", name)
