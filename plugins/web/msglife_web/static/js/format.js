// Numbers, lengths of time and moments, in words.

const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
const styled = (options) => new Intl.DateTimeFormat(undefined, options).format;
const formats = {
  minute: styled({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
  second: styled({ timeStyle: "medium", hourCycle: "h23" }),
  day: styled({ dateStyle: "full" }),
  full: styled({ dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" }),
};

export const count = (number) => number.toLocaleString();
export const countOf = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** The sum of these fields, over all the records. */
export const total = (records, ...fields) =>
  records.flatMap((record) => fields.map((field) => record[field])).reduce((a, b) => a + b, 0);

export const inWords = (name) => name.replaceAll("_", " ");

/** `precision` is minute, second, day or full. It is in the reader's time zone. */
export const clock = (moment, precision) => formats[precision](new Date(moment));

export function duration(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.ceil(seconds * 1000)} ms`;
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? UNITS.at(-1);
  const amount = seconds / size;
  return `${count(Number(amount.toFixed(amount < 10 ? 1 : 0)))} ${unit}`;
}

export function ago(moment) {
  const seconds = (Date.now() - new Date(moment)) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (Math.abs(seconds) < 5) return "just now";
  const amount = `${count(Math.floor(Math.abs(seconds) / size))} ${unit}`;
  return seconds > 0 ? `${amount} ago` : `in ${amount}`;
}
