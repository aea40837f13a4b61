"""Our requests, and the simulator's answers to them, against Discord's own description."""

import pytest
from jsonschema import Draft202012Validator, ValidationError

from msglife_core import Attachment, Button, Markdown, Message, Poll
from msglife_core.testing import Fault


class Description:
    def __init__(self, spec):
        self.spec = spec
        # The description allows unknown fields, which would let a misspelt one pass.
        for name, schema in self.spec["components"]["schemas"].items():
            if "properties" in schema and "Request" in name:
                schema.setdefault("additionalProperties", False)

    def check(self, value, schema):
        Draft202012Validator({**schema, "components": self.spec["components"]}).validate(value)

    def check_request(self, request):
        route = self.spec["paths"][request.route]
        operation = route[request.method.lower()]
        parameters = [*route.get("parameters", ()), *operation.get("parameters", ())]
        schemas = {parameter["name"]: parameter["schema"] for parameter in parameters}
        for name, value in {**request.path, **request.query}.items():
            self.check(
                int(value) if schemas[name].get("type") == "integer" else value, schemas[name]
            )
        if request.form is not None or operation.get("requestBody", {}).get("required"):
            content = operation["requestBody"]["content"]
            self.check(request.form, content["application/json"]["schema"])
            assert not request.files or "multipart/form-data" in content

    def check_answer(self, request):
        responses = self.spec["paths"][request.route][request.method.lower()]["responses"]
        (schema,) = (
            response["content"]["application/json"]["schema"]
            for status, response in responses.items()
            if status in ("200", "201")
        )
        self.check(request.answer, schema)


@pytest.fixture(scope="module")
def description(openapi):
    return Description(openapi)


async def test_every_kind_of_request_is_valid(description, serve, simulator, channel, to, clock):
    async def ask(turn):
        if turn.kind == "click":
            return await turn.toast("Noted") and None
        if turn.text == "/go":
            file = Attachment(b"1", name="a.png")
            return [Message("one", buttons=["Yes"], attachments=file), Message("two", silent=True)]
        await clock.sleep(10)
        # The link has expired by then, and must be renewed.
        clock.skew(2 * 86_400)
        await turn.attachments[0].read()
        return f"chose {await turn.ask('Which?', ['Left', 'Right'])}"

    simulator.faults.inject(Fault.HANG_UP)
    async with serve(ask, nonce_window=0, serve={"commands": {"go": "Go on"}}) as host:
        first = (await clock.run(host.send(to, "reconciled", timeout=3600))).receipt.primary_id
        buttons = [Button("Yes"), Button("Docs", url="https://example.org/docs")]
        everything = [
            Message(Markdown("**all**"), buttons=buttons, reply_to=first, silent=True),
            Message("@here", mentions=True, attachments=Attachment(b"1", name="a.png")),
            Message("you", mentions=[simulator.guild.person["id"]]),
            Message(poll=Poll("Tea?", ["yes", "no"], multiple=True)),
        ]
        (await host.send(to, everything)).raise_for_status()
        (await host.send(to, Message("in a new thread", thread=first))).raise_for_status()
        (await host.send(f"bot:{simulator.direct_conversation}", "direct")).raise_for_status()
        (await host.edit(to, first, Message("edited", buttons=buttons))).raise_for_status()
        card = {"flags": 1 << 15, "components": [{"type": 10, "content": "Done"}]}
        carded = (await host.send(to, Message(native={"embeds": [{"title": "A"}]}))).receipt
        (await host.edit(to, carded.primary_id, Message(native=card))).raise_for_status()
        (await host.react(to, first, "👍")).raise_for_status()
        (await host.delete(to, first)).raise_for_status()

        await simulator.use_command(channel, "go")
        await clock.until(lambda: "two" in simulator.chats.texts(channel))
        await simulator.click(simulator.chats.from_bot(channel)[-2], "Yes")
        await clock.until(lambda: simulator.toasts)
        await simulator.use_command(simulator.direct_conversation, "go")
        await clock.until(lambda: "two" in simulator.chats.texts(simulator.direct_conversation))

        simulator.gateway.lose_sessions()
        await simulator.say(channel, "ask me", files=[("a.txt", b"1")])
        await clock.until(lambda: "Which?" in simulator.chats.texts(channel))
        await simulator.click(simulator.chats.from_bot(channel)[-1], "Left")
        await clock.until(lambda: not simulator.unanswered_clicks, within=0)

    for request in simulator.requests:
        description.check_request(request)
        # Of the application, the simulator gives only what clients read.
        if request.answer is not None and "oauth2" not in request.route:
            description.check_answer(request)
    assert len({(request.method, request.route) for request in simulator.requests}) == 21


@pytest.mark.parametrize(
    "form", [{"nonce": "n" * 26}, {"enforce_nonces": True}, {"message_reference": {}}]
)
def test_the_check_refuses_a_wrong_request(description, form):
    with pytest.raises(ValidationError):
        description.check(form, {"$ref": "#/components/schemas/MessageCreateRequest"})
