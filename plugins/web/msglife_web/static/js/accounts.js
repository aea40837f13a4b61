// The accounts, as last seen. Counting their work is the costliest question that the console asks,
// so only the pages that are about it wait for it. For the rest, it just feeds a badge.

import { get } from "./api.js";
import { total } from "./format.js";

const GOOD_FOR = 10_000;

let known = [];
let askedAt = -Infinity;

export const knownAccounts = () => known;
export const areAccountsStale = () => performance.now() - askedAt > GOOD_FOR;
export const markAccountsStale = () => (askedAt = -Infinity);

/** How many things wait for an operator. An account that is down is one. */
export const countCases = (accounts) => total(accounts, "held", "dead", "failed", "is_down");

/** `path` is any route whose answer has `accounts`. Gives that answer. */
export async function loadAccounts(path = "v1/accounts", query = {}) {
  askedAt = performance.now();
  const answer = await get(path, query);
  known = answer.accounts;
  return answer;
}
