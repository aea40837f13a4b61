// Building elements, and bringing those on the page up to date.
// A string only ever becomes a text node, so nothing that a chat wrote can be markup.

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "onsubmit", "onchange", "onkeydown"];

/** `h("a.button", {href}, "Open")`. Children may be nested in arrays; false and null are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const isDrawing = tag === "svg" || tag === "path";
  const element = isDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (isPresent(value)) set(element, name, value === true ? "" : value);
  }
  element.append(...rest.flat(Infinity).filter(isPresent));
  return element;
}

/**
 * Make `parent` hold `children`, changing only what differs, so that focus, selection and typing
 * survive. An element with a `data-key` is only ever matched with one of the same key.
 */
export function patch(parent, ...children) {
  const unmatched = Map.groupBy(parent.childNodes, kindOf);
  const nodes = children.flat(Infinity).filter(isPresent).map((fresh) => {
    const old = unmatched.get(kindOf(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const node of [...unmatched.values()].flat()) node.remove();
  nodes.forEach((node, index) => {
    const occupant = parent.childNodes[index];
    if (occupant !== node) parent.insertBefore(node, occupant ?? null);
  });
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  // These two record what the reader did, and not what the server said.
  const isTheirs = (name) => name === "open" || name === "aria-busy";
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !isTheirs(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    set(old, name, value);
    if (name === "value") old.value = value;
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  patch(old, [...fresh.childNodes]);
  return old;
}

function set(element, name, value) {
  if (HANDLERS.includes(name)) element[name] = value;
  // The content security policy forbids the attribute, and allows the property.
  else if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;
const kindOf = (node) => `${node.nodeName} ${node.classList?.[0]} ${node.dataset?.key}`;
