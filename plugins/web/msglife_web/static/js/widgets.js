// The small pieces that pages are made of.

import { h } from "./dom.js";
import { ago, clock, inWords } from "./format.js";
import { icon } from "./icons.js";

const TONES = {
  good: ["ready", "sent", "done", "answered"],
  accent: ["queued", "pending", "sending", "running", "scheduled", "waiting", "replying"],
  warn: ["held", "unknown_after_send", "in_doubt", "paused", "retrying"],
  bad: ["failed", "partial_failed", "undelivered", "dead", "unreachable", "disabled", "frozen"],
};

export const toneOf = (state) =>
  Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "plain";

export const badge = (state) => h(`span.badge.${toneOf(state)}`, inWords(state));

/** What somebody wrote. Its direction cannot spill into the text around it. */
export const words = (text) => h("div.words", { dir: "auto" }, text);

/** One of msglife's own sentences, with its `commands` set as code. */
export const sentence = (text) =>
  text.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));

export const when = (moment) =>
  h("time.muted", { datetime: moment, title: clock(moment, "full") }, ago(moment));

export const notice = (tone, text, action) =>
  h(`div.notice.${tone}`, icon(tone === "good" ? "check" : "alert"), h("p", text), action);

export const empty = (iconName, heading, advice, tone = "plain") =>
  h(`div.empty.${tone}`, icon(iconName), h("h2", heading), h("p", sentence(advice)));

export const title = (heading, summary, ...actions) =>
  h("div.title", h("div", h("h1", heading), h("p.muted", summary)), h("div.row", actions));

export const card = (heading, beside, ...body) =>
  h("section.card", { "data-key": heading }, h("header", h("h2", heading), beside), body);

/** `pairs` has a value for each label. One that is null or false is left out. */
export const facts = (pairs) =>
  h("dl.facts.padded",
    Object.entries(pairs).map(([label, value]) => (value || null) && [h("dt", label), h("dd", value)]));
