// How far a broadcast has come.

import { h } from "./dom.js";
import { count } from "./format.js";
import { badge } from "./widgets.js";

const SHARES = [["sent", "good"], ["failed", "bad"], ["held", "warn"], ["cancelled", "plain"], ["queued", "rest"]];

export const broadcastBadge = ({ state, queued }) => badge(state === "running" && !queued ? "done" : state);

export function progress(broadcast) {
  const { key, total, queued } = broadcast;
  const shares = SHARES.filter(([name]) => broadcast[name]);
  const meter = { role: "progressbar", "aria-label": key, "aria-valuemax": total, "aria-valuenow": total - queued };
  return [
    h("div.progress", meter, shares.map(([name, tone]) => h(`div.${tone}`, { style: `flex: ${broadcast[name]}` }))),
    h("ul.legend", shares.map(([name, tone]) => h(`li.swatch.${tone}`, `${count(broadcast[name])} ${name}`))),
  ];
}
