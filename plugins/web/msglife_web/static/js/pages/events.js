import { get } from "../api.js";
import { h } from "../dom.js";
import { filters, tabs } from "../filters.js";
import { accountNames, addressLink, excerpt, senderOf } from "../records.js";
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
  ["From", "place", (event) => [addressLink(event.address, event.received_at), h("div.why", senderOf(event))]],
  ["Text", "wide", (event) => excerpt(event, event.reason)],
  ["Received", "tight.end", ({ received_at }) => when(received_at)],
];

export const name = "Inbox";
export const load = ({ query }) => get("v1/events", query);

export const controls = (accounts) => [
  title(name, "What people wrote, and what became of it. Newest first."),
  filters([["source", "Account or address", { list: "accounts", placeholder: "account:conversation" }]]),
  accountNames(accounts),
];

export function view(page, { query, accounts }) {
  const nothing = Object.keys(query).length
    ? empty("search", "No event matches", "Try another status, or clear the filter.")
    : empty("check", "Nobody is waiting", "All that was received has had its answer. Those are under Done.", "good");
  return [
    controls(accounts),
    h("section.card", h("header", tabs("status", Object.entries(STATUSES))), paged(COLUMNS, page, nothing)),
  ];
}
