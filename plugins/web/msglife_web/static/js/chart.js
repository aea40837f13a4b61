// A chart over time: stacked bars, or a line.

import { h } from "./dom.js";
import { clock } from "./format.js";

const ROUND_SECONDS = [1, 2, 4, 10, 30, 60, 120, 240, 600, 1800, 3600, 7200, 14400, 43200, 86400];

/**
 * `points` are evenly spaced, and each has a `start`. Each of `series` is `[label, tone, point =>
 * value]`. `format` puts a value into words.
 */
export function barChart(label, points, series, format) {
  const totals = points.map((point) => series.reduce((sum, [, , of]) => sum + of(point), 0));
  const top = roundCount(Math.max(...totals));
  const floors = points.map(() => 0);
  const shapes = series.map(([, tone, of]) => {
    const bars = points.map((point, x) => {
      const [floor, height] = [floors[x], of(point) / top];
      floors[x] += height;
      return height ? `M${x + 0.14} ${1 - floor}v${-height}h.72v${height}z` : "";
    });
    return h(`path.bars.${tone}`, { d: bars.join("") });
  });
  const summary = `${label}: at most ${format(Math.max(...totals))}, lately ${format(totals.at(-1))}`;
  return frame(summary, points, series, format, top, shapes);
}

/** As `barChart`, for one series of lengths of time. */
export function timeChart(label, points, series, format) {
  const [[, tone, of]] = series;
  const values = points.map(of);
  const most = Math.max(...values);
  const top = ROUND_SECONDS.find((step) => step >= most) ?? roundCount(most / 86400) * 86400;
  const line = `M${values.map((value, x) => `${x + 0.5} ${1 - value / top}`).join("L")}`;
  return frame(`${label}: at most ${format(most)}, lately ${format(values.at(-1))}`, points, series, format, top, [
    h(`path.area.${tone}`, { d: `${line}V1H.5z` }),
    h(`path.line.${tone}`, { d: line }),
  ]);
}

export const legend = (series) =>
  h("ul.legend", series.map(([label, tone]) => h(`li.swatch.${tone}`, label)));

function frame(summary, points, series, format, top, shapes) {
  const width = points.length;
  const rules = h("path.rule", { d: [0, 0.5, 1].map((y) => `M0 ${y}H${width}`).join("") });
  const strip = (point, x) =>
    h("div",
      h(`div.tip.card${x > width / 2 ? ".leftward" : ""}`,
        h("strong", clock(point.start, "minute")),
        series.map(([label, tone, of]) => h(`span.swatch.${tone}`, `${label}: ${format(of(point))}`))));
  const marked = [0, 1, 2, 3, 4].map((quarter) => points[Math.round((quarter * (width - 1)) / 4)]);
  return h("div.chart", { role: "img", "aria-label": summary },
    h("div.y", [top, top / 2, 0].map((value) => h("span", format(value)))),
    h("div.plot",
      h("svg", { viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none" }, rules, shapes),
      h("div.strips", points.map(strip))),
    h("div.x", marked.map((point) => h("span", clock(point.start, "minute")))));
}

/** The least round number that reaches `most`, and whose half is whole. */
function roundCount(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [2, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= most);
}
