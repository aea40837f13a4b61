// Line drawings, on a grid of 24.

import { h } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  broadcast: "M4 9v6h4l10 5V4L8 9zM8 15v5M21.5 10v4",
  check: "m5 12.5 5 5L19 7",
  clock: `${RING}M12 7v5l3 2`,
  cross: "m6 6 12 12M18 6 6 18",
  dot: "M12 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  dropped: `${RING}M5.6 5.6l12.8 12.8`,
  file: "M6 3h8l5 5v13H6zM13 3v6h6",
  inbound: "M3 13 6 5h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  outbound: "M21 3 3 10l7.5 3.5L14 21zM21 3 10.5 13.5",
  overview: "M4 4h6v9H4zM14 4h6v5h-6zM14 13h6v7h-6zM4 17h6v3H4z",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20c1-5 13-5 14 0",
  question: `${RING}M9.5 9.5c0-3 5-3 5 0 0 2-2.5 1.5-2.5 4M12 17v.1`,
  retry: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5",
  run: "M8 5v14l11-7z",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM20 20l-4.8-4.8",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
