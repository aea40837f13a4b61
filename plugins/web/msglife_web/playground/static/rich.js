// Formatted text. It arrives parsed, as strings and nodes, so nothing here reads markup.

import { h } from "../static/js/dom.js";

const ELEMENTS = {
  bold: "strong",
  italic: "em",
  strike: "s",
  code: "code",
  code_block: "pre",
  quote: "blockquote",
  heading: "strong.heading",
};
const BLOCKS = ["code_block", "quote"];
const SAFE_URL = /^(https?:\/\/|mailto:)/i;

/** The line break after a block is the block's own. */
export const rich = (nodes) =>
  nodes.map((node, index) => {
    if (typeof node !== "string") return element(node);
    return BLOCKS.includes(nodes[index - 1]?.style) ? node.replace(/^\n/, "") : node;
  });

export const plain = (nodes) =>
  nodes.map((node) => (typeof node === "string" ? node : plain(node.children))).join("");

/** A URL of any other scheme is spelt out, and leads nowhere. */
export const link = (selector, url, label) =>
  SAFE_URL.test(url)
    ? h(selector, { href: url, target: "_blank", rel: "noreferrer" }, label)
    : h("span", label, ` (${url})`);

const element = ({ style, value, children }) =>
  style === "link"
    ? link("a", value, rich(children))
    : h(ELEMENTS[style] ?? "span", { tabindex: style === "code_block" && 0 }, rich(children));
