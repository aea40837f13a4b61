// The accounts, as last seen. Counting their work is the costliest question that the console asks,
// so only the pages that are about it wait for it. For the rest, it just feeds a badge.

import { get } from "./api.js";

const GOOD_FOR = 10_000;

let known = [];
let askedAt = -Infinity;

export const knownAccounts = () => known;
export const areAccountsStale = () => performance.now() - askedAt > GOOD_FOR;
export const doubtAccounts = () => (askedAt = -Infinity);

/** `path` is any route whose answer has `accounts`. Gives that answer. */
export async function loadAccounts(path = "v1/accounts", query = {}) {
  askedAt = performance.now();
  const answer = await get(path, query);
  known = answer.accounts;
  return answer;
}
