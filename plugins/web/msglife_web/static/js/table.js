// Records in rows, a page at a time.

import { h } from "./dom.js";
import { changed, currentRoute } from "./route.js";
import { empty } from "./widgets.js";

/** Each column is `[heading, classes, record => content]`. */
export function table(columns, records, keyOf = (record) => record.id) {
  const heading = ([label, classes]) =>
    h(`th.${classes}`, { scope: "col" }, label || h("span.unseen", "Actions"));
  const row = (record) =>
    h("tr", { "data-key": keyOf(record) },
      columns.map(([label, classes, cell]) => h(`td.${classes}`, { "data-label": label }, cell(record))));
  return h("table", h("thead", h("tr", columns.map(heading))), h("tbody", records.map(row)));
}

/** A page as the API gives it: its table, or else `nothing`, and the ways to the other pages. */
export function paged(columns, { items, next }, nothing) {
  const unfinished = empty("search", "None so far", "The store is large. Older ones may match.");
  return [items.length ? table(columns, items) : next ? unfinished : nothing, pager(next)];
}

export function pager(cursor, first = "Newest", next = "Older") {
  const isFirst = !currentRoute().query.cursor;
  if (isFirst && !cursor) return null;
  return h("footer",
    isFirst ? h("span") : h("a.button", { href: changed({}) }, first),
    cursor && h("a.button", { href: changed({ cursor }) }, next));
}
