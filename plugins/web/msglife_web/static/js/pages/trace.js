import { get } from "../api.js";
import { h } from "../dom.js";
import { filters, TIME } from "../filters.js";
import { clock } from "../format.js";
import { accountNames, addressLink, hrefOfEntry } from "../records.js";
import { changed } from "../route.js";
import { episodes, timeline } from "../timeline.js";
import { badge, empty, title } from "../widgets.js";

export const name = "Trace";
export const load = ({ query }) => get("v1/trace", { ...query, limit: 24 });

export const controls = (accounts) => [
  title(name, "What was said, what the handler did, and what the platform answered. Newest first."),
  filters([
    ["address", "Account or address", { list: "accounts", placeholder: "account:conversation" }],
    ["key", "Key of a message"],
    ["around", "Around this time", TIME],
  ], "Find"),
  accountNames(accounts),
];

export function view({ entries, older, newer }, { query, accounts }) {
  const found = episodes(entries).reverse();
  const sought = query.around && !query.cursor && nearest(entries, new Date(query.around));
  const more = (cursor, label) => cursor && h("a.button", { href: changed({ cursor }) }, label);
  const advice = Object.keys(query).length
    ? "Check the address, or widen the search to its account. Retention removes old history."
    : "Once somebody writes to the bot, or it sends something, each step shows here.";
  return [
    controls(accounts),
    more(newer, "Newer"),
    found.map((one) => episode(one, one.entries.includes(sought))),
    !found.length && h("div.card", empty("search", "Nothing happened here", advice)),
    more(older, "Older"),
  ];
}

function episode({ subject, state, entries }, isSought) {
  const [{ address, at }] = entries;
  return h(`section.episode.card${isSought ? ".sought" : ""}`, { "data-key": subject, "aria-label": subject },
    h("header",
      h("div.row", h("h2", subject), state ? badge(state) : null, addressLink(address, at)),
      h("span.muted", clock(at, "day"))),
    timeline(entries, hrefOfEntry));
}

function nearest(entries, moment) {
  const distance = ({ at }) => Math.abs(new Date(at) - moment);
  return entries.toSorted((one, other) => distance(one) - distance(other))[0];
}
