// Where a message is written. It is built once, so that no update disturbs the typing.

import { h, patch } from "../static/js/dom.js";
import { toast } from "../static/js/feedback.js";
import { icon } from "../static/js/icons.js";
import { post, upload } from "./server.js";

const LONGEST_TEXT = 4096;
const MOST_FILES = 10;
const LARGEST_FILE = 50 * 1024 * 1024;
const MENTION = "@bot ";

const form = document.getElementById("composer");
const text = h("textarea", { rows: 1, dir: "auto", "aria-label": "Message", autofocus: true });
const person = h("select", { "aria-label": "Write as" });
const mention = h("input", { type: "checkbox", checked: true });
const picker = h("input", { type: "file", multiple: true, hidden: true });
const chosen = h("div.row.chosen");
const inGroup = h("div.row", person, h("label.mention", mention, "Start with ", h("code", MENTION.trim())));
let files = [];
let place;
let sending = Promise.resolve();

form.append(
  h("div.box",
    chosen,
    text,
    h("div.row.controls",
      h("button.quiet", { type: "button", onclick: () => picker.click() }, icon("file"), "Attach"),
      inGroup,
      h("button.primary", icon("outbound"), "Send"))),
  picker,
);

/** Who writes, and who clicks. */
export const speaker = () => (place.chat === "direct" ? person.options[0] : person).value;

export function showComposer({ people }, where) {
  place = where;
  patch(person, Object.entries(people).map(([id, name]) => h("option", { value: id }, `As ${name}`)));
  inGroup.hidden = place.chat === "direct";
  text.placeholder = place.thread ? "Reply in this thread" : "Write a message";
}

export const focusComposer = () => text.focus();

function choose(wanted) {
  const tooLarge = wanted.find(({ size }) => size > LARGEST_FILE);
  if (tooLarge) return toast("bad", `${tooLarge.name} is larger than the limit of 50 MiB.`);
  if (wanted.length > MOST_FILES) return toast("bad", `A message takes up to ${MOST_FILES} files.`);
  files = wanted;
  const without = (file) => () => choose(files.filter((other) => other !== file));
  patch(chosen, files.map((file) =>
    h("button.file", { type: "button", onclick: without(file), "aria-label": `Remove ${file.name}` },
      h("bdi", file.name), icon("cross"))));
}

async function send(message, typed, attached) {
  try {
    const stored = await Promise.all(attached.map(upload));
    await post("say", { ...message, files: stored.map(({ id }) => id) });
  } catch (error) {
    toast("bad", error.message);
    text.value = [typed, text.value].filter(Boolean).join("\n");
    choose([...attached, ...files]);
  }
}

form.onsubmit = (event) => {
  event.preventDefault();
  const [typed, attached] = [text.value.toWellFormed(), files];
  if (!place || !(typed.trim() || attached.length)) return;
  const prefix = !inGroup.hidden && mention.checked && !typed.startsWith(MENTION) ? MENTION : "";
  const message = { ...place, person: speaker(), text: prefix + typed };
  if ([...message.text].length > LONGEST_TEXT) {
    return toast("bad", `A message has up to ${LONGEST_TEXT.toLocaleString()} characters.`);
  }
  text.value = "";
  choose([]);
  document.getElementById("messages").parentElement.scrollTop = 0;
  // One at a time, so that a text cannot overtake an upload.
  sending = sending.then(() => send(message, typed, attached));
};

text.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};
picker.onchange = () => {
  choose([...files, ...picker.files]);
  picker.value = "";
};
text.onpaste = (event) => takeFiles(event, event.clipboardData);
document.ondrop = (event) => takeFiles(event, event.dataTransfer);
document.ondragover = (event) => event.preventDefault();

function takeFiles(event, transfer) {
  if (!transfer.files.length) return;
  event.preventDefault();
  choose([...files, ...transfer.files]);
}
