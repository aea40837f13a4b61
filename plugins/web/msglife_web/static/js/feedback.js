// Asking before an action, and telling what came of it.

import { h } from "./dom.js";
import { notice, sentence } from "./widgets.js";

const SHOWN_FOR = { good: 4000, warn: 12_000, bad: 12_000 };

/** Resolves to whether the reader agreed. Enter and Escape both decline, unless they move first. */
export function confirm({ question, consequence, verb, isDangerous }) {
  const dialog = h("dialog.card", { "aria-label": question },
    h("form", { method: "dialog" },
      h("h2", question),
      h("p.muted", consequence),
      h("div.row",
        h("button", "Go back"),
        h(`button.${isDangerous ? "danger" : "primary"}`, { value: "yes" }, verb))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export function toast(tone, text) {
  const element = notice(tone, sentence(text));
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), SHOWN_FOR[tone]);
}
