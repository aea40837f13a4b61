// Controls that narrow a page, by changing its address.

import { h } from "./dom.js";
import { inWords } from "./format.js";
import { icon } from "./icons.js";
import { changed, currentRoute } from "./route.js";

/** Links that set one parameter. Each choice is `[value, label]`. */
export function tabs(name, choices, label = inWords(name)) {
  const chosen = currentRoute().query[name] ?? "";
  return h("nav.tabs", { "aria-label": label },
    choices.map(([value, text]) =>
      h("a", { href: changed({ [name]: value }), "aria-current": value === chosen && "true" }, text)));
}

export const TIME = { type: "datetime-local", step: 1 };

/** Each field is `[parameter, label, attributes]`. */
export function filters(fields, verb = "Filter") {
  const { query } = currentRoute();
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = [...event.target.querySelectorAll("input")].map((input) => [input.name, valueIn(input)]);
    location.hash = changed(Object.fromEntries(typed));
  };
  const field = ([name, label, attributes = {}]) => {
    const value = (isTime(attributes) ? localTime(query[name]) : query[name]) ?? "";
    const input = h("input", { name, value, autocapitalize: "off", spellcheck: "false", ...attributes });
    return h("label", h("span", label), input);
  };
  const cleared = changed(Object.fromEntries(fields.map(([name]) => [name, ""])));
  return h("form.filters", { role: "search", onsubmit },
    fields.map(field),
    h("div.row",
      h("button", icon("search"), verb),
      fields.some(([name]) => query[name]) && h("a.button", { href: cleared }, "Clear")));
}

// A time is typed in the reader's zone, and kept in UTC, so that a link means the same to all.
const isTime = ({ type }) => type === TIME.type;
const valueIn = (input) =>
  isTime(input) && input.value ? new Date(input.value).toISOString() : input.value.trim();

function localTime(moment) {
  const date = new Date(moment);
  return new Date(date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
}
