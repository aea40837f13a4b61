import { eventActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { clock, count } from "../format.js";
import { addressLink, content, hrefOfEntry, senderOf, traceOf } from "../records.js";
import { href } from "../route.js";
import { timeline } from "../timeline.js";
import { badge, card, facts, notice, title, toneOf, words } from "../widgets.js";

export const name = "Event";

export async function load({ id }) {
  const event = await get(`v1/events/${id}`);
  const { entries } = await get("v1/trace", { address: event.address, around: event.received_at, limit: 8 });
  const isItsOwn = (entry) => (event.turn ? entry.turn === event.turn : entry.event === event.id);
  return { event, entries: entries.filter(isItsOwn) };
}

export function view({ event, entries }) {
  const { id, address, outcome, reason, quoted, reply, received_at, finished_at } = event;
  return [
    title(`Event ${id}`, ["From ", h("bdi", address)],
      eventActions(event), h("a.button", { href: traceOf(address, received_at) }, "Trace")),
    reason && notice(toneOf(outcome) === "bad" ? "bad" : "warn", h("bdi", reason)),
    h("div.columns",
      h("div.stack",
        card("Content", null, h("div.padded", quoted ? h("div.why", words(`> ${quoted}`)) : null, content(event))),
        entries.length > 0 && card("History", null, timeline(entries, hrefOfEntry))),
      card("Details", null, facts({
        Outcome: badge(outcome),
        From: addressLink(address, received_at),
        Sender: senderOf(event),
        "Sender's id": h("code", event.sender.id),
        Kind: event.kind,
        Thread: event.thread,
        Received: clock(received_at, "full"),
        Finished: finished_at && clock(finished_at, "full"),
        Runs: event.runs && count(event.runs),
        Reply: reply && h("a", { href: href(`messages/${reply}`) }, `Message ${reply}`),
      }))),
  ];
}
