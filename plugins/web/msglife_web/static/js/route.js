// Where the reader is. It is all in the fragment, so the console works under any path.

import { withQuery } from "./api.js";

export const href = (path, query) => `#/${withQuery(path, query)}`;

/** `#/messages/7?to=bot` is `{section: "messages", id: "7", query: {to: "bot"}}`. The id stays escaped. */
export function currentRoute() {
  const [, section, id, search] = location.hash.match(/^#?\/?([^/?]*)\/?([^/?]*)[^?]*\??(.*)/);
  return { section, id, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** This page's address, with these parameters changed. */
export function changed(parameters) {
  const { section, id, query } = currentRoute();
  return href(id ? `${section}/${id}` : section, { ...query, cursor: "", ...parameters });
}
