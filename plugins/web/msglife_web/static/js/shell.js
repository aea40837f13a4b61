// What surrounds every page: the sections, the live switch, the theme and signing out.

import { countCases } from "./accounts.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { isPaused, togglePause } from "./live.js";
import { currentRoute, href } from "./route.js";
import { switchTheme } from "./theme.js";

const SECTIONS = [
  ["", "Overview", "overview"],
  ["attention", "Attention", "alert"],
  ["messages", "Outbox", "outbound"],
  ["events", "Inbox", "inbound"],
  ["trace", "Trace", "search"],
  ["broadcasts", "Broadcasts", "broadcast"],
];

export const brand = () =>
  h("div.brand", h("img", { src: "static/icon.svg", alt: "", width: 24, height: 24 }), "msglife");

export function shell({ accounts, isOffline, onSignOut }, ...content) {
  const { section: current } = currentRoute();
  const cases = countCases(accounts);
  const link = ([section, label, picture]) =>
    h("a", { href: href(section), "aria-current": section === current && "page" },
      icon(picture), label,
      section === "attention" && cases > 0 && h("span.badge.warn", count(cases)));
  const tool = (label, picture, onclick) =>
    h("button.quiet", { onclick, title: label, "aria-label": label }, icon(picture));
  const [tone, state] = isPaused() ? ["plain", "Paused"] : isOffline ? ["bad", "Offline"] : ["good", "Live"];
  const hint = isPaused() ? "Resume live updates" : "Pause live updates";

  return h("div.shell",
    h("header",
      h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the page"),
      brand(),
      h("nav.sections", { "aria-label": "Sections" }, SECTIONS.map(link)),
      h("div.tools",
        h(`button.quiet.live.${tone}`, { onclick: togglePause, title: hint }, state),
        tool("Switch between light and dark", "theme", switchTheme),
        tool("Sign out", "leave", onSignOut))),
    h("main.stack", { tabindex: -1 }, content));
}
