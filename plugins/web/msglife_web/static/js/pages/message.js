import { messageActions } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { clock, inWords } from "../format.js";
import { addressLink, content, messageBadge, traceOf } from "../records.js";
import { timeline } from "../timeline.js";
import { card, facts, notice, title } from "../widgets.js";

export const name = "Message";
export const load = ({ id }) => get(`v1/messages/${id}`);

export function view(message) {
  const { id, to, key, state, failure, parts, created_at, due_at, expires_at } = message;
  const entry = ({ at, text, part, times }) => ({
    at,
    summary: (parts > 1 ? `Part ${part + 1}: ` : "") + text + (times > 1 ? ` (${times} times)` : ""),
  });
  const doubt = state === "held" ? "It may or may not have arrived. Look in the chat. " : "";
  return [
    title(`Message ${id}`, ["To ", h("bdi", to)],
      messageActions(message), h("a.button", { href: traceOf(to, created_at) }, "Trace")),
    failure && notice(state === "failed" ? "bad" : "warn",
      [h("strong", doubt), "Why: ", h("bdi", failure.detail), ` (${inWords(failure.kind)})`]),
    h("div.columns",
      h("div.stack",
        card("Content", null, h("div.padded", content(message))),
        card("History", null, timeline(message.story.map(entry)))),
      card("Details", null, facts({
        Status: messageBadge(message),
        To: addressLink(to, created_at),
        Key: key && h("code", key),
        Accepted: clock(created_at, "full"),
        "Next try": due_at && clock(due_at, "full"),
        Expires: message.status === "queued" && clock(expires_at, "full"),
        "Platform ids": message.receipt.platform_message_ids.join(", "),
      }))),
  ];
}
