// The processes that run the accounts' turns.

import { h } from "./dom.js";
import { count, total } from "./format.js";
import { table } from "./table.js";
import { card } from "./widgets.js";

const COLUMNS = [
  ["Host", "place", ({ name }) => h("strong", name)],
  ["Calls the platform for", "wide", ({ owned }) => h("div.clamped", owned.join(", ") || h("span.muted", "No account"))],
  ["Turns running", "number", ({ running }) => count(running)],
  ["Accounts served", "number", ({ served }) => count(served)],
];

/** Null for one host alone, since it does everything. */
export function hostsCard(accounts) {
  const shares = accounts.flatMap(({ name, owner_pid, owner_host, hosts }) =>
    hosts.map(({ pid, machine, running }) =>
      ({ host: `${pid}@${machine}`, account: name, running, owns: pid === owner_pid && machine === owner_host })));
  const hosts = [...Map.groupBy(shares, ({ host }) => host)].map(([name, own]) => ({
    name,
    owned: own.filter(({ owns }) => owns).map(({ account }) => account),
    running: total(own, "running"),
    served: own.length,
  }));
  hosts.sort((a, b) => a.name.localeCompare(b.name));
  return hosts.length > 1 ? card("Hosts", null, table(COLUMNS, hosts, ({ name }) => name)) : null;
}
