// The messages of a chat's main line, or of one thread.

import { h } from "../static/js/dom.js";
import { clock, count, countOf } from "../static/js/format.js";
import { icon } from "../static/js/icons.js";
import { empty, words } from "../static/js/widgets.js";
import { link, plain, rich } from "./rich.js";

export function messages(view, { chat, thread }, actions) {
  const byId = new Map(view.messages.map((one) => [one.id, one]));
  const replies = Map.groupBy(view.messages, (one) => one.thread);
  // The bot may name a thread that no message began.
  const shown = view.messages.filter((one) =>
    thread ? [one.id, one.thread].includes(thread) : !byId.has(one.thread));
  const isTyping = view.typing.includes(thread) && !shown.at(-1)?.is_draft;
  if (!shown.length) return welcome(chat);

  return [
    shown.map((one, index) => {
      if (one.sender === "notice") return h("p.aside", { "data-key": one.id }, plain(one.body));
      const quoted = one.reply_to !== shown[index - 1]?.id && byId.get(one.reply_to);
      const footer = !one.thread && !thread && threadButton(one, replies.get(one.id), actions);
      return message(one, view.people[one.sender] ?? "Bot", quoted, footer, actions);
    }),
    isTyping &&
      h("div.message.bot", { "data-key": "typing" },
        avatar("bot", "Bot"),
        h("div.typing", { role: "img", "aria-label": "The bot is typing" }, h("i"), h("i"), h("i"))),
  ];
}

const welcome = (chat) =>
  chat === "direct"
    ? empty("outbound", "Say something to your bot", "Then crash it in the middle of its answer, and watch it recover.", "accent")
    : empty("person", "A group of three, and the bot", "It answers a message that has `@bot`, and follows a thread once it has spoken there.", "accent");

const avatar = (sender, name) =>
  h(`div.avatar.${sender}`, { "aria-hidden": "true" }, sender === "bot" ? icon("outbound") : name[0]);

function message(one, name, quoted, footer, actions) {
  const { id, at, sender, body, files, buttons, reactions, is_draft } = one;
  const button = ({ label, value, url }) =>
    url ? link("a.button", url, label) : h("button", { onclick: () => actions.click(id, value) }, label);
  return h(`article.message.${sender}`, { "data-key": id },
    avatar(sender, name),
    h("div.content",
      h("header",
        h("strong", name),
        h("time.muted", { datetime: at }, clock(at, "second")),
        footer && footer.isOffer && footer.button),
      quoted && h("div.quoted", { dir: "auto" }, plain(quoted.body) || quoted.files[0]?.name),
      plain(body) ? h(`div.text${is_draft ? ".draft" : ""}`, words(rich(body))) : null,
      files.length > 0 && h("div.row", files.map(attachment)),
      buttons.map((row) => h("div.row.choices", row.map(button))),
      reactions.length > 0 && h("div.row", reactions.map((emoji) => h("span.reaction", emoji))),
      footer && !footer.isOffer && footer.button));
}

function threadButton({ id }, replies = [], actions) {
  const said = replies.filter(({ sender }) => sender !== "notice").length;
  const label = said ? `${countOf(said, "message")} in thread` : "Reply in thread";
  const button = h(`button.quiet.${said ? "thread" : "offer"}`, { onclick: () => actions.go({ thread: id }) }, label);
  return { isOffer: !said, button };
}

const attachment = ({ id, name, size, is_picture }) =>
  is_picture
    ? h("a.picture", { href: `files/${id}`, target: "_blank" }, h("img", { src: `files/${id}`, alt: name }))
    : h("a.button.file", { href: `files/${id}` }, icon("file"), h("bdi", name), h("span.muted", sizeOf(size)));

const sizeOf = (bytes) => (bytes < 1000 ? countOf(bytes, "byte") : `${count(Math.round(bytes / 1000))} kB`);
