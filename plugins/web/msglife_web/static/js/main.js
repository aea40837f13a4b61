// Shows the page that the address names, and keeps it current.
//
// A page is a module with a `name`, `load(route)`, which fetches, and `view(data, route)`, which
// builds its elements. The route that `view` gets also has the `accounts`. A page with filters
// exports them as `controls(accounts)`, so that they stay beside an error.

import { areAccountsStale, knownAccounts, loadAccounts } from "./accounts.js";
import { isSignedIn, signOut } from "./api.js";
import { h, patch } from "./dom.js";
import { stopWatching, watch } from "./live.js";
import * as attention from "./pages/attention.js";
import * as broadcast from "./pages/broadcast.js";
import * as broadcasts from "./pages/broadcasts.js";
import * as event from "./pages/event.js";
import * as events from "./pages/events.js";
import * as message from "./pages/message.js";
import * as messages from "./pages/messages.js";
import * as overview from "./pages/overview.js";
import { signInForm } from "./pages/sign-in.js";
import * as trace from "./pages/trace.js";
import { currentRoute } from "./route.js";
import { shell } from "./shell.js";
import { empty, notice, sentence, title } from "./widgets.js";

const PAGES = new Map(Object.entries({
  "": overview,
  attention,
  messages,
  "messages/ID": message,
  events,
  "events/ID": event,
  trace,
  broadcasts,
  "broadcasts/ID": broadcast,
}));
const NOWHERE = {
  name: "Not found",
  load: () => Promise.reject(Object.assign(new Error("The console has no such page."), { status: 404 })),
};

const app = document.getElementById("app");
let shownPage;
let redraw;

function open() {
  if (!isSignedIn()) return leave();
  const route = currentRoute();
  const page = PAGES.get(route.id ? `${route.section}/ID` : route.section) ?? NOWHERE;
  let lastData;

  function show({ data, error }) {
    if (error?.status === 401) return leave("Your session has ended. Sign in again.");
    const isFirst = !lastData;
    const isOffline = Boolean(error) && !(error.status >= 400 && error.status < 500);
    lastData = isOffline ? lastData : data;
    draw(isOffline, (accounts) =>
      lastData
        ? [isOffline && outage(error), page.view(lastData, { ...route, accounts })]
        : failure(page, accounts, error, isOffline));
    if (isFirst) app.querySelector(".sought")?.scrollIntoView({ block: "nearest" });
    // If this fails, so does the page's own next request, and that is reported.
    if (data && areAccountsStale()) loadAccounts().then(() => redraw?.(), () => {});
  }

  document.title = `${page.name} · msglife`;
  if (page !== shownPage) {
    draw(false, () => [title(page.name), h("div.loading.card")]);
    // As a browser does on a new page. On the first, the keyboard starts from the top.
    if (shownPage) app.querySelector("main").focus({ preventScroll: true });
    shownPage = page;
  }
  scrollTo(0, 0);
  watch(() => page.load(route), show);
}

function draw(isOffline, content) {
  redraw = () => {
    const accounts = knownAccounts();
    patch(app, shell({ accounts, isOffline, onSignOut: () => leave() }, content(accounts)));
  };
  redraw();
}

const outage = (error) =>
  h("div.outage", { role: "alert" },
    notice("bad", [sentence(error.message), " This is what was last known. Trying again."]));

function failure(page, accounts, error, isOffline) {
  const advice = isOffline ? `${error.message} Trying again.` : error.message;
  const heading = error.status === 404 ? "Not found" : "This could not be shown";
  return [
    page.controls?.(accounts) ?? title(page.name),
    h("div.card", { role: "alert" }, empty("alert", heading, advice, "bad")),
  ];
}

function leave(reason) {
  stopWatching();
  signOut();
  shownPage = redraw = undefined;
  document.title = "Sign in · msglife";
  app.replaceChildren(signInForm(reason, open));
  app.querySelector("input").focus();
}

addEventListener("hashchange", open);
addEventListener("keydown", (event) => {
  const search = document.querySelector("[role=search] input");
  if (event.key !== "/" || !search || event.target.closest("input, dialog")) return;
  event.preventDefault();
  search.select();
});
open();
