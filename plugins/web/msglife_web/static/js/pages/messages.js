import { get } from "../api.js";
import { h } from "../dom.js";
import { filters, tabs, TIME } from "../filters.js";
import { accountNames, addressLink, excerpt, messageBadge, PLACE } from "../records.js";
import { href } from "../route.js";
import { paged } from "../table.js";
import { empty, title, when } from "../widgets.js";

const STATUSES = {
  "": "All",
  queued: "Queued",
  scheduled: "Scheduled",
  sent: "Sent",
  held: "Held",
  failed: "Failed",
  suppressed: "Cancelled",
};
const COLUMNS = [
  ["Message", "tight", ({ id }) => h("a", { href: href(`messages/${id}`) }, `#${id}`)],
  ["Status", "tight", messageBadge],
  ["To", "place", ({ to, created_at }) => addressLink(to, created_at)],
  ["Text", "wide", (message) => excerpt(message, message.failure?.detail)],
  ["Accepted", "tight.end", ({ created_at }) => when(created_at)],
];

export const name = "Outbox";
export const load = ({ query }) => get("v1/messages", query);

export const controls = (accounts) => [
  title(name, "Every message that was accepted, newest first."),
  filters([
    ["to", "Account or address", PLACE],
    ["key", "Key"],
    ["older_than", "Until", TIME],
  ]),
  accountNames(accounts),
];

export function view(page, { query, accounts }) {
  const nothing = Object.keys(query).length
    ? empty("search", "No message matches", "Try another status, or clear the filters.")
    : empty("outbound", "Nothing has been sent yet", 'Try `msglife send ACCOUNT:CHAT "Hello"`, or `POST /v1/messages`.');
  return [
    controls(accounts),
    h("section.card", h("header", tabs("status", Object.entries(STATUSES))), paged(COLUMNS, page, nothing)),
  ];
}
