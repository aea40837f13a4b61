import { get } from "../api.js";
import { h } from "../dom.js";
import { filters, tabs, TIME } from "../filters.js";
import { accountNames, addressLink, excerpt, PLACE, senderOf } from "../records.js";
import { href } from "../route.js";
import { paged } from "../table.js";
import { badge, empty, title, when } from "../widgets.js";

const STATUSES = {
  "": "No answer",
  pending: "Pending",
  running: "Running",
  dead: "Dead",
  dropped: "Dropped",
  done: "Done",
};
const COLUMNS = [
  ["Event", "tight", ({ id }) => h("a", { href: href(`events/${id}`) }, `#${id}`)],
  ["Outcome", "tight", ({ outcome }) => badge(outcome)],
  ["From", "place", ({ address, received_at }) => addressLink(address, received_at)],
  ["Text", "wide", (event) => [h("div.sender", senderOf(event)), excerpt(event, event.reason)]],
  ["Received", "tight.end", ({ received_at }) => when(received_at)],
];

export const name = "Inbox";
export const load = ({ query }) => get("v1/events", query);

export const controls = (accounts) => [
  title(name, "What people wrote, and what became of it. Newest first."),
  filters([
    ["source", "Account or address", PLACE],
    ["older_than", "Until", TIME],
  ]),
  accountNames(accounts),
];

export function view(page, { query, accounts }) {
  const nothing = Object.keys(query).length
    ? empty("search", "No event matches", "Try another status, or clear the filters.")
    : empty("check", "Nobody is waiting", "Events that get no answer show here. The answered ones are under Done.", "good");
  return [
    controls(accounts),
    h("section.card", h("header", tabs("status", Object.entries(STATUSES))), paged(COLUMNS, page, nothing)),
  ];
}
