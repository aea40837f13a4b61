// Calling the server, with the session that signing in gave.

// Two consoles can be mounted on one site, each with a token of its own.
const SESSION = `msglife session ${location.pathname}`;
const TIMEOUT = 60_000;

/** `status` is 0 if the server did not answer. */
export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const isSignedIn = () => localStorage.getItem(SESSION) !== null;
export const signOut = () => localStorage.removeItem(SESSION);

export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new ApiError(401, "No token looks like that.");
  const session = await call("POST", "v1/session", undefined, token);
  localStorage.setItem(SESSION, session.token);
}

export const get = (path, query) => call("GET", withQuery(path, query));
export const post = (path, body) => call("POST", path, body);

/** Leaves out what is empty. */
export function withQuery(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return given.size ? `${path}?${given}` : path;
}

async function call(method, path, body, token = localStorage.getItem(SESSION)) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(TIMEOUT);
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) })
    .catch(() => Promise.reject(new ApiError(0, "The server does not answer.")));
  // A proxy's own error page is no JSON.
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new ApiError(response.status, answer?.detail ?? `The server answered ${response.status}.`);
}
