"""Places that change under the bot: a thread that is yet to begin, and a group that moves."""

from ... import Message, Status
from ...sdk import Capability
from ._abilities import needs
from ._rig import Rig


class PlaceChecks:
    """The checks of sends whose destination the channel has to make, or to follow."""

    @needs("beginning a thread", "thread_under")
    async def test_a_thread_can_begin_under_a_message(self, rig: Rig) -> None:
        rig.require_any(Capability.THREAD)
        (root,) = await rig.deliver("a topic")
        thread = rig.simulator.thread_under(root)
        first, second = await rig.deliver(
            [Message("Brewing times", thread=thread), Message("and more", thread=thread)]
        )
        assert (first.thread, second.thread) == (thread, thread), "It left the new thread."
        assert first.thread_name is None or "Brewing" in first.thread_name, (
            f"The thread's name, {first.thread_name!r}, says nothing of its first message."
        )

    @needs("a deleted thread", "remove_thread")
    async def test_a_deleted_thread_is_no_lost_recipient(self, rig: Rig) -> None:
        message = Message("in a thread", thread=(thread := await rig.new_thread()))
        await rig.deliver(message)
        rig.simulator.remove_thread(rig.conversation, thread)
        result = await rig.outcome(await rig.enqueue(message))
        assert result.status in (Status.SENT, Status.FAILED), f"With no fault injected: {result}"
        assert not (result.failure and result.failure.recipient_gone), (
            "`recipient_gone` tells the bot to stop writing to a conversation that is still there."
        )

    @needs("a group that gets a new id", "new_group", "move_group")
    async def test_sends_follow_a_group_that_moves(self, rig: Rig) -> None:
        host, chats = rig.host, rig.simulator.chats
        rig.conversation = await rig.simulator.new_group()
        earlier = await rig.deliver(["one", "two", "three"])
        to, rig.conversation = rig.to, await rig.simulator.move_group(rig.conversation)
        result = await rig.finish(host.send(to, "after the move", timeout=rig.forever))
        await rig.expect_texts(["after the move"])
        for ending in rig.spy.failures():
            assert ending.error
            wait = rig.account.channel.guard.explain(ending.error).retry_after
            assert wait == 0, "A move is no reason for core to back off: give `retry_after=0`."

        id, (shown,) = result.receipt.platform_message_ids[0], rig.shown()
        if rig.has(Capability.EDIT):
            # The new chat may number its messages afresh.
            for message in earlier:
                edit = host.edit(to, message.id, "meant for the old chat", timeout=rig.forever)
                await rig.clock.run(edit, within=rig.forever)
            assert not shown.earlier_texts, "An id from before the move named a later message."
            await rig.finish(host.edit(to, id, "edited"))
            await rig.expect_texts(["edited"])
        if rig.has(Capability.REPLY_TO):
            await rig.finish(host.send(to, Message("an answer", reply_to=id), timeout=rig.forever))
            await rig.expect(lambda: rig.shown()[1:], "The reply never showed.")
            assert chats.from_bot(rig.conversation)[1].reply_to == shown.id, "It lost `reply_to`."
