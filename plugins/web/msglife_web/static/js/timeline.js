// The entries of a trace, as `GET /v1/trace` gives them.

import { h } from "./dom.js";
import { clock } from "./format.js";
import { icon } from "./icons.js";
import { words } from "./widgets.js";

const LOOKS = {
  event: ["person", "plain"],
  answer: ["person", "plain"],
  drop: ["dropped", "plain"],
  run: ["retry", "warn"],
  step: ["check", "plain"],
  question: ["question", "accent"],
  turn: ["run", "plain"],
  reply: ["outbound", "accent"],
  message: ["outbound", "accent"],
  attempt: ["retry", "plain"],
  receipt: ["check", "good"],
};
const THEIRS = ["event", "answer", "drop"];
const OURS = ["question", "reply", "message"];

/** Oldest first. `hrefOf` may give an entry somewhere to lead. */
export const timeline = (entries, hrefOf = () => null) =>
  h("ol.timeline", entries.map((one) => entry(one, hrefOf(one))));

/** The entries and the state of each turn, and of each message or event that has no turn. */
export function episodes(entries) {
  const subjectOf = ({ turn, message, event }) =>
    turn ? `Turn ${turn}` : message ? `Message ${message}` : `Event ${event}`;
  return [...Map.groupBy(entries, subjectOf)].map(([subject, entries]) => {
    const { state } = entries.find(({ kind }) => kind === "turn") ?? entries[0];
    return { subject, state, entries };
  });
}

function entry({ id, at, kind, summary, text, files = [], is_trouble }, href) {
  const [picture, tone] = LOOKS[kind] ?? ["dot", "plain"];
  const look = OURS.includes(kind) ? "said.ours" : THEIRS.includes(kind) ? "said" : "detail";
  return h(`li.entry.${is_trouble ? "bad" : tone}`, { "data-key": id },
    h("time", { datetime: at, title: clock(at, "full") }, clock(at, "second")),
    icon(is_trouble && !OURS.includes(kind) ? "cross" : picture),
    h("div",
      h(href ? "a.summary" : "div.summary", { href }, words(summary)),
      (text || files.length > 0) &&
        h(`div.${look}`,
          text ? words(text) : null,
          files.map((name) => h("div.row", icon("file"), h("bdi", name))))));
}
