"""The person is nostr-sdk's own client, with none of this package's code."""

import json

import nostr_sdk as sdk


async def test_a_client_finds_the_bot_writes_to_it_and_reads_its_reply(
    serve, simulator, relay, eventually
):
    keys, client, bot = sdk.Keys.generate(), sdk.Client(), simulator.keys.public_key()

    async def fetch(filter):
        found = await client.fetch_events(sdk.ReqTarget.auto([filter]))
        return list(found)

    async def shout(turn):
        return turn.text.upper()

    bots_list = sdk.Filter().kind(sdk.Kind(10050)).author(bot)
    my_wraps = sdk.Filter().kind(sdk.Kind(1059)).pubkey(keys.public_key())
    my_list = sdk.EventBuilder(sdk.Kind(10050), "").tags(
        [sdk.Tag.parse(["relay", relay.url + "/"])]
    )
    await client.add_relay(sdk.RelayUrl.parse(relay.direct_url))
    await client.connect()
    try:
        async with serve(shout):
            await eventually(lambda: fetch(bots_list))
            (listed,) = await fetch(bots_list)
            await client.send_event(my_list.finalize(keys))
            await client.send_event(sdk.nip17_make_private_msg(keys, bot, 'tea, "茶"\n😀'))
            await eventually(lambda: fetch(my_wraps))
            (wrap,) = await fetch(my_wraps)
    finally:
        await client.shutdown()

    assert sdk.nip17_extract_relay_list(listed) == [sdk.RelayUrl.parse(relay.url)]
    gift = sdk.UnwrappedGift.from_gift_wrap(keys, wrap)
    rumor = json.loads(gift.rumor().as_json())
    assert gift.sender() == bot
    assert (rumor["kind"], rumor["content"]) == (14, 'TEA, "茶"\n😀')
    assert ["p", keys.public_key().to_hex()] in rumor["tags"]
    assert "sig" not in rumor
