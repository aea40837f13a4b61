import { broadcastActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { countOf } from "../format.js";
import { broadcastBadge, progress } from "../progress.js";
import { href } from "../route.js";
import { pager } from "../table.js";
import { empty, title, when } from "../widgets.js";

export const name = "Broadcasts";
export const load = ({ query }) => get("v1/broadcasts", { ...query, limit: 20 });

export function view({ items, next }) {
  const advice = "Start one with `msglife broadcast`, `host.broadcast` or `POST /v1/broadcasts`.";
  return [
    title(name, "One message to many people. Other sends go first."),
    h("section.card",
      items.length ? h("ul", items.map(row)) : empty("broadcast", "No broadcast yet", advice),
      pager(next)),
  ];
}

const row = (broadcast) =>
  h("li.case.broadcast", { "data-key": broadcast.key },
    h("div",
      h("div.row",
        h("a", { href: href(`broadcasts/${encodeURIComponent(broadcast.key)}`) }, h("strong", broadcast.key)),
        broadcastBadge(broadcast),
        h("span.muted", countOf(broadcast.total, "recipient"), ", ", when(broadcast.created_at))),
      progress(broadcast)),
    h("div.row", broadcastActions(broadcast)));
