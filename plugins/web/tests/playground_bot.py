"""The bot that the playground's tests talk to."""

import asyncio

from msglife_core import Attachment, Button, Markdown, Message


async def cut_short(attempt):
    yield "The **first** half"
    if attempt == 1:
        await asyncio.Event().wait()
    yield ", and the second."


async def answer(turn):
    if turn.kind == "click":
        return f"{turn.sender.name} clicked {turn.text}"
    if turn.attachments:
        files = [Attachment(await file.read(), name=file.name) for file in turn.attachments]
        return Message("Have them back.", attachments=files)
    match turn.text:
        case "hang":
            return Markdown(cut_short(turn.attempt))
        case "menu":
            link = Button("Run", url="javascript:document.title=1")
            return Message("Pick one", buttons=[Button("<b>Red</b>", "red"), link])
    if turn.text.startswith("md "):
        return Markdown(turn.text.removeprefix("md "))
    return f"{turn.sender.name} said {turn.text}{' in a thread' if turn.thread else ''}"
