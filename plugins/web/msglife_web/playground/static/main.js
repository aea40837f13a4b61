// The playground's page: it asks the server what there is to see, again and again.

import { h, patch } from "../static/js/dom.js";
import { toast } from "../static/js/feedback.js";
import { icon } from "../static/js/icons.js";
import { switchTheme } from "../static/js/theme.js";
import { episodes, timeline } from "../static/js/timeline.js";
import { badge, empty, notice, sentence } from "../static/js/widgets.js";
import { focusComposer, showComposer, speaker } from "./composer.js";
import { messages } from "./messages.js";
import * as server from "./server.js";

const PAUSE_WHEN_OFFLINE = 1000;
const STATES = {
  starting: ["warn", "Starting"],
  running: ["good", "Running"],
  crashed: ["bad", "Crashed"],
  stopped: ["bad", "Stopped"],
  offline: ["plain", "Offline"],
};
const TROUBLE = {
  stopped: "The bot did not start. Its error is in the terminal.",
  offline: "The playground has stopped. Run `msglife dev` again, and this page carries on.",
};
const TITLES = { direct: "Direct", group: "Group" };

const $ = (id) => document.getElementById(id);
const lastRead = {};
let place = { chat: "direct", thread: null };
let view;
let poll;

const act = (path, body) => server.post(path, body).catch(({ message }) => toast("bad", message));
const actions = {
  click: (id, value) => act("click", { chat: place.chat, id, value, person: speaker() }),
  go({ chat = place.chat, thread = null }) {
    if (chat !== place.chat) view = { ...view, version: -1, messages: [], trace: { entries: [] } };
    place = { chat, thread };
    poll.abort();
    show();
    focusComposer();
  },
};

function show() {
  lastRead[place.chat] = view.latest[place.chat];
  patch($("top"), top());
  patch($("place"), place.thread ? threadBar() : tabs());
  patch($("messages"), messages(view, place, actions), TROUBLE[view.state] && notice("bad", sentence(TROUBLE[view.state])));
  patch($("turns"), turns());
  showComposer(view, place);
}

function top() {
  const { handler, state, pid } = view;
  const [tone, label] = STATES[state];
  const showsTrace = document.body.classList.contains("tracing");
  const switchPane = () => {
    document.body.classList.toggle("tracing");
    show();
  };
  return [
    h("img", { src: "static/icon.svg", alt: "", width: 24, height: 24 }),
    h("h1", "msglife ", h("span.muted", "playground")),
    h("code.handler", handler),
    h(`p.state.${tone}`, { role: "status" }, label, state === "running" && h("span.muted", `pid ${pid}`)),
    state === "stopped"
      ? h("button.primary", { onclick: () => act("start") }, icon("run"), "Start the bot")
      : h("button.crash", { disabled: state !== "running", onclick: () => act("crash", place) },
          icon("alert"), "Crash the bot"),
    h("button.pane", { onclick: switchPane }, showsTrace ? "Chat" : "Trace"),
    h("button.quiet.theme", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, icon("theme")),
  ];
}

const tabs = () =>
  h("nav", { "aria-label": "Chats" },
    Object.entries(view.latest).map(([chat, latest]) =>
      h("button.quiet", { "aria-current": chat === place.chat && "page", onclick: () => actions.go({ chat }) },
        Object.hasOwn(TITLES, chat) ? TITLES[chat] : chat,
        latest !== null && latest !== lastRead[chat] && h("span.unread", { role: "img", "aria-label": "unread" }))));

const threadBar = () => [
  h("button.quiet", { onclick: () => actions.go({}) }, "← Back to the chat"),
  h("h2", "Thread"),
];

function turns() {
  const found = episodes(view.trace.entries);
  if (!found.length) return empty("search", "No turns yet", "Each event, step, question and reply shows here as it is stored.");
  return found.map(({ subject, state, entries }) =>
    h("section.episode.card", { "data-key": subject },
      h("header", h("h3", subject), state ? badge(state) : null),
      timeline(entries)));
}

for (;;) {
  poll = new AbortController();
  const { signal } = poll;
  const fresh = await server.view(place.chat, view?.version ?? -1, signal).catch(() => null);
  if (signal.aborted) continue;
  view = fresh ?? (view && { ...view, state: "offline", typing: [] });
  if (view) show();
  if (!fresh) await new Promise((resolve) => setTimeout(resolve, PAUSE_WHEN_OFFLINE));
}
