import { loadAccounts } from "../accounts.js";
import { accountAction, eventActions, messageActions, retryAll } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, total } from "../format.js";
import { addressLink, excerpt } from "../records.js";
import { href } from "../route.js";
import { badge, empty, sentence, title, when } from "../widgets.js";

const SHOWN = 20;

export const name = "Attention";

export const load = () =>
  Promise.all([
    get("v1/messages", { status: "held", limit: SHOWN }),
    get("v1/events", { status: "dead", limit: SHOWN }),
    loadFailed(),
    loadAccounts(),
  ]);

// A broadcast's recipients come last, or those who have blocked the bot would bury a failed reply.
async function loadFailed() {
  const pages = await Promise.all(
    ["false", "true"].map((in_broadcast) => get("v1/messages", { status: "failed", in_broadcast, limit: SHOWN })));
  const items = pages.flatMap((page) => page.items);
  return { items: items.slice(0, SHOWN), next: items.length > SHOWN || pages.some((page) => page.next) };
}

export function view([held, dead, failed], { accounts }) {
  const troubled = accounts.filter((account) => account.is_down || account.state === "paused");
  const groups = [
    group("Accounts", "Their messages wait, and do not go out.", troubled.map(accountCase)),
    group("Held sends", "Each may or may not have arrived. Look in the chat, and say which.",
      held.items.map(messageCase),
      { size: total(accounts, "held"), more: held.next && href("messages", { status: "held" }) }),
    group("Dead letters", "The handler failed on each of these, so somebody got no answer.",
      dead.items.map(eventCase),
      {
        size: total(accounts, "dead"),
        more: dead.next && href("events", { status: "dead" }),
        all: retryAll("inbox", total(accounts, "dead"), "dead letter"),
      }),
    group("Failed sends", "The platform refused them, or their time ran out. Those of broadcasts come last.",
      failed.items.map(messageCase),
      {
        size: total(accounts, "failed"),
        more: failed.next && href("messages", { status: "failed" }),
        all: retryAll("outbox", total(accounts, "failed"), "failed message"),
      }),
  ].filter(Boolean);
  const advice = "Held sends, dead letters, failed sends and accounts that are down show up here.";
  return [
    title(name, "What msglife cannot decide by itself."),
    groups.length ? groups : h("div.card", empty("check", "Nothing needs you", advice, "good")),
  ];
}

function group(heading, explanation, cases, { size = cases.length, more, all } = {}) {
  if (!cases.length) return null;
  return h("section.card", { "data-key": heading, "aria-label": heading },
    h("header",
      h("div", h("h2.row", heading, h("span.badge.plain", count(size))), h("p.muted", explanation)),
      cases.length > 1 && all),
    h("ul", cases),
    more && h("footer", h("span.muted", `Only ${SHOWN} are shown.`), h("a.button", { href: more }, "See all")));
}

const oneCase = (key, heading, body, actions) =>
  h("li.case", { "data-key": key }, h("div", h("div.row", heading), body), h("div.row", actions));

const recordCase = (path, id, address, at, body, actions) =>
  oneCase(id, [h("a", { href: href(`${path}/${id}`) }, `#${id}`), addressLink(address, at), when(at)], body, actions);

const messageCase = (message) =>
  recordCase("messages", message.id, message.to, message.created_at,
    excerpt(message, message.failure?.detail), messageActions(message));

const eventCase = (event) =>
  recordCase("events", event.id, event.address, event.received_at,
    excerpt(event, event.reason), eventActions(event));

const accountCase = (account) =>
  oneCase(account.name, [h("strong", account.name), badge(account.state)],
    account.findings
      .filter((finding, index) => finding.is_fault || (!account.is_down && index === 0))
      .map(({ text, remedy }) => h("p", sentence(text), " ", h("span.muted", sentence(remedy)))),
    account.state === "paused" && accountAction(account));
