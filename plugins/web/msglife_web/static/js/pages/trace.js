import { get } from "../api.js";
import { h } from "../dom.js";
import { filters, TIME } from "../filters.js";
import { clock, duration } from "../format.js";
import { accountNames, addressLink, hrefOfEntry, PLACE } from "../records.js";
import { changed } from "../route.js";
import { episodes, timeline } from "../timeline.js";
import { badge, empty, notice, title } from "../widgets.js";

// Seconds from the time that was asked for, beyond which the nearest entry is another matter.
const NEARBY = 600;

export const name = "Trace";

export async function load({ query }) {
  const [trace, keyed] = await Promise.all([
    get("v1/trace", { ...query, limit: 24 }),
    query.key && get("v1/messages", { key: query.key, to: query.address, limit: 1 }),
  ]);
  return { ...trace, keyedId: keyed?.items?.[0]?.id };
}

export const controls = (accounts) => [
  title(name, "What was said, what the handler did, and what the platform answered. Newest first."),
  filters([
    ["address", "Account or address", PLACE],
    ["key", "Key of a message"],
    ["around", "Around this time", TIME],
  ], "Find"),
  accountNames(accounts),
];

export function view({ entries, older, newer, keyedId }, { query, accounts }) {
  const found = episodes(entries).reverse();
  const away = ({ at }) => Math.abs(new Date(at) - new Date(query.around)) / 1000;
  const nearest = query.around && !query.cursor && entries.toSorted((a, b) => away(a) - away(b))[0];
  const sought = nearest || entries.find(({ message }) => message === keyedId);
  const remark = nearest && away(nearest) > NEARBY &&
    `Nothing is stored for that time. This is the nearest, ${duration(away(nearest))} away.`;
  const more = (cursor, label) => cursor && h("a.button", { href: changed({ cursor }) }, label);
  const advice = Object.keys(query).length
    ? "Check the address, or widen the search to its account. Retention removes old history."
    : "Once somebody writes to the bot, or it sends something, each step shows here.";
  return [
    controls(accounts),
    more(newer, "Newer"),
    found.map((one) => episode(one, one.entries.includes(sought), remark)),
    !found.length && h("div.card", empty("search", "Nothing happened here", advice)),
    more(older, "Older"),
  ];
}

function episode({ subject, state, entries }, isSought, remark) {
  const [{ address, at }] = entries;
  return h(`section.episode.card${isSought ? ".sought" : ""}`, { "data-key": subject, "aria-label": subject },
    h("header",
      h("div.row", h("h2", subject), state ? badge(state) : null, addressLink(address, at)),
      h("span.muted", clock(at, "day"))),
    isSought && remark ? h("div.padded", notice("warn", remark)) : null,
    timeline(entries, hrefOfEntry));
}
