import { broadcastActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { clock, countOf } from "../format.js";
import { broadcastBadge, progress } from "../progress.js";
import { addressLink } from "../records.js";
import { href } from "../route.js";
import { pager, table } from "../table.js";
import { badge, card, empty, title, words } from "../widgets.js";

const COLUMNS = [
  ["To", "place", ({ to }) => addressLink(to)],
  ["Status", "tight", ({ status }) => badge(status === "suppressed" ? "cancelled" : status)],
  ["Why", "wide", ({ failure }) => [words(failure.detail), failure.recipient_gone && h("div.why", "They are gone")]],
  ["Message", "tight.end", ({ id }) => id && h("a", { href: href(`messages/${id}`) }, `#${id}`)],
];

export const name = "Broadcast";
export const load = ({ id, query }) =>
  Promise.all([get(`v1/broadcasts/${id}`), get(`v1/undelivered-recipients/${id}`, query)]);

export function view([broadcast, { items, next }]) {
  const { key, total, created_at } = broadcast;
  return [
    title(key, `${countOf(total, "recipient")}, since ${clock(created_at, "full")}`, broadcastActions(broadcast)),
    card("Progress", broadcastBadge(broadcast), h("div.padded.broadcast", progress(broadcast))),
    card("Undelivered", null,
      items.length
        ? table(COLUMNS, items, ({ to }) => to)
        : empty("check", "Nobody so far", "Recipients who fail, are held or are cancelled show here.", "good"),
      pager(next, "First", "Next")),
  ];
}
