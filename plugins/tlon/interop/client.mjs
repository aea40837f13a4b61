// Runs Tlon's own client for the tests: a call a line on stdin, an answer a line on stdout.
import { createInterface } from "node:readline";
import * as api from "@tloncorp/api";
import { da, render, valid } from "@urbit/aura";

const [shipUrl, shipName, code] = process.argv.slice(2);
const answer = (value) => process.stdout.write(`${JSON.stringify(value)}\n`);
console.log = console.error;

const heard = [];
const extras = {
  connect: () => api.configureClient({ shipName, shipUrl, getCode: async () => code }),
  listen() {
    api.subscribeToChatUpdates((event) => heard.push(event));
    api.subscribeToChannelsUpdates((event) => heard.push(event));
  },
  heard: () => heard,
  changes: async (app, version, since) =>
    Object.entries(await api.scry({ app, path: `/${version}/changes/${since}` })).flatMap(
      ([id, posts]) => api.toPostsData(id, posts).posts,
    ),
  upload: (text, fileName) => api.uploadFile({ blob: new Blob([text]), fileName }),
  cite: (reference) => ({ block: { cite: api.contentReferenceToCite(reference) } }),
  dates: (times) => times.map((ms) => ["ud", "da"].map((aura) => render(aura, da.fromUnix(ms)))),
  shipNames: (numbers) => numbers.map((number) => render("p", BigInt(number))),
  areShips: (names) => names.map((name) => valid("p", name)),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  try {
    answer({ result: (await (extras[name] ?? api[name])(...args)) ?? null });
  } catch (error) {
    answer({ error: String(error?.stack ?? error) });
  }
}
process.exit(0);
