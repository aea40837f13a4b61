import { countCases, loadAccounts } from "../accounts.js";
import { accountAction } from "../actions.js";
import { barChart, legend, timeChart } from "../chart.js";
import { h } from "../dom.js";
import { filters, tabs } from "../filters.js";
import { count, countOf, duration, total } from "../format.js";
import { hostsCard } from "../hosts.js";
import { accountNames } from "../records.js";
import { href } from "../route.js";
import { table } from "../table.js";
import { badge, card, empty, notice, sentence, title } from "../widgets.js";

const MOST_TABS = 8;
const MOST_ROWS = 50;
const THROUGHPUT = [
  ["Sent", "accent", (minute) => minute.sent],
  ["Failed or held", "bad", (minute) => minute.undelivered],
];
const QUEUE_AGE = [["Longest wait", "warn", (minute) => minute.queue_age]];

const amount = (field, path, query, tone = "accent") => (account) =>
  account[field]
    ? h(`a.toned.${tone}`, { href: href(path, query(account.name)) }, count(account[field]))
    : h("span.muted", "0");
const messages = (status) => (to) => ({ to, status });
const seconds = (field) => (account) =>
  account[field] === null ? h("span.muted", "–") : duration(account[field]);

const COLUMNS = [
  ["Account", "tight", ({ name }) => h("a", { href: href("trace", { address: name }) }, h("strong", name))],
  ["State", "tight", ({ state }) => badge(state)],
  ["Detail", "wide", ({ detail }) => (detail ? h("div.why.clamped", sentence(detail)) : null)],
  ["Queued", "number", amount("queued", "messages", messages("queued"))],
  ["Oldest", "number", seconds("oldest_wait")],
  ["Held", "number", amount("held", "messages", messages("held"), "warn")],
  ["Failed", "number", amount("failed", "messages", messages("failed"), "bad")],
  ["Dead", "number", amount("dead", "events", (source) => ({ source, status: "dead" }), "bad")],
  ["Last poll", "number", seconds("last_poll")],
  ["", "tight.end", accountAction],
];

export const name = "Overview";
export const load = ({ query }) => loadAccounts("v1/activity", query);

export function controls(accounts) {
  const summary = `${countOf(accounts.length, "account")}, ${total(accounts, "is_down") || "none"} down.`;
  const chooser = accounts.length > MOST_TABS
    ? [filters([["account", "Account", { list: "accounts" }]], "Show"), accountNames(accounts)]
    : accounts.length > 1 && tabs("account", [["", "All"], ...accounts.map(({ name }) => [name, name])]);
  return title(name, accounts.length > 0 && summary, chooser);
}

export function view(activity, { accounts, query }) {
  const down = accounts.filter((account) => account.is_down);
  const chosen = accounts.filter(({ name }) => name === (query.account ?? name));
  return [
    controls(accounts),
    down.slice(0, 3).map(outage),
    figures(activity, chosen),
    activity.minutes.length > 0 && charts(activity),
    card("Accounts", null,
      accounts.length
        ? table(COLUMNS, chosen.toSorted(byNeed).slice(0, MOST_ROWS), ({ name }) => name)
        : empty("overview", "No account is configured", "Add one to `msglife.toml`, and restart the bot."),
      chosen.length > MOST_ROWS &&
        h("footer.muted", `The first ${MOST_ROWS}, with any in trouble at the top. Find another by its name, above.`)),
    hostsCard(chosen),
  ];
}

const hasCases = (account) => countCases([account]) > 0;
const byNeed = (a, b) => b.is_down - a.is_down || hasCases(b) - hasCases(a);

function figures({ minutes, turn_times }, accounts) {
  const figure = (label, value, detail, link, tone) =>
    h("a.figure.card", { href: link },
      h("span.muted", label), h(tone ? `strong.toned.${tone}` : "strong", value), h("small", detail));
  const each = (...fields) => fields.map((field) => `${count(total(accounts, field))} ${field}`).join(", ");
  const about = minutes.some((minute) => minute.is_estimate) ? "≈" : "";
  const oldest = Math.max(0, ...accounts.map((account) => account.oldest_wait ?? 0));
  const [cases, down] = [countCases(accounts), total(accounts, "is_down")];
  const [slowest, ...others] = Object.entries(turn_times).sort(([, a], [, b]) => b.p95 - a.p95);
  return h("div.figures",
    figure("Sent, last hour", about + count(total(minutes, "sent")),
      `${about}${count(total(minutes, "undelivered"))} undelivered`, href("messages", { status: "sent" })),
    figure("Queued", count(total(accounts, "queued")),
      oldest ? `The oldest for ${duration(oldest)}` : each("scheduled"), href("messages", { status: "queued" })),
    figure("Open turns", count(total(accounts, "unanswered")), each("running", "waiting"), href("events")),
    figure("Turn time, p95", slowest ? duration(slowest[1].p95) : "–",
      !slowest ? "None in the last hour" : others.length ? `Slowest: ${slowest[0]}` : `Median ${duration(slowest[1].median)}`,
      href("trace")),
    figure("Needs attention", count(cases),
      down ? `${countOf(down, "account")} down, ${count(cases - down)} more` : each("held", "dead", "failed"),
      href("attention"), cases > 0 && "warn"));
}

const charts = ({ minutes }) =>
  h("div.charts",
    card("Messages a minute", legend(THROUGHPUT), barChart("Messages a minute", minutes, THROUGHPUT, count)),
    card("Queue age", legend(QUEUE_AGE), timeChart("Queue age", minutes, QUEUE_AGE, duration)));

function outage({ name, findings }) {
  const { text } = findings.find((finding) => finding.is_fault);
  return notice("bad", [h("strong", `${name}: `), sentence(text)], h("a.button", { href: href("attention") }, "See more"));
}
