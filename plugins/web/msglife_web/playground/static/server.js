// Calling the playground's server.

export const view = (chat, seen, signal) =>
  call(`view?${new URLSearchParams({ chat, seen })}`, { signal });

export const post = (path, body = {}) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const upload = (file) =>
  call(`files?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });

async function call(path, options) {
  const response = await fetch(path, { cache: "no-store", ...options })
    .catch(() => Promise.reject(new Error("The playground does not answer.")));
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}
