// How a message, an event and an address look, wherever they are listed.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { href } from "./route.js";
import { badge, words } from "./widgets.js";

const FINER_STATES = ["held", "scheduled", "cancelled", "abandoned"];

export const messageBadge = ({ state, status }) => badge(FINER_STATES.includes(state) ? state : status);

/** The conversation's timeline, at that moment. */
export const traceOf = (address, around) => href("trace", { address, around });
export const addressLink = (address, around) =>
  h("a", { href: traceOf(address, around), title: "Trace this conversation" }, h("bdi", address));

export const senderOf = ({ sender }) => h("bdi", sender.name || sender.id);

/** Where an entry of a timeline leads. */
export function hrefOfEntry({ kind, event, message }) {
  if (["event", "answer", "drop"].includes(kind)) return href(`events/${event}`);
  return ["reply", "message"].includes(kind) ? href(`messages/${message}`) : null;
}

export function content({ text, files }) {
  if (!text && !files.length) return h("div.muted", "No text, or none that is still kept");
  return [
    text ? words(text) : null,
    files.map((name) => h("div.row.muted", icon("file"), h("bdi", name || "A file"))),
  ];
}

export const excerpt = (record, why) => [
  h("div.clamped", content(record)),
  why ? h("div.why.clamped", words(why)) : null,
];

/** The attributes of a field for an account or an address. */
export const PLACE = { list: "accounts", placeholder: "account:chat" };

/** Offers the accounts' names to the fields that have `list="accounts"`. */
export const accountNames = (accounts) =>
  h("datalist", { id: "accounts" }, accounts.map(({ name }) => h("option", { value: name })));
