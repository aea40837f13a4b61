// Keeping a page current by asking again, which needs nothing of a proxy and survives a restart.

const USUAL_PAUSE = 2000;
const LONGEST_PAUSE = 30_000;

let task;
let timer;
let round = 0;
let paused = false;

/** Run `load` now and then again and again. `show` gets `{data}` or `{error}`, unless outdated. */
export function watch(load, show) {
  task = { load, show };
  return refresh();
}

export function stopWatching() {
  task = undefined;
  round += 1;
}

export async function refresh() {
  clearTimeout(timer);
  if (!task) return;
  const [{ load, show }, thisRound, began] = [task, ++round, performance.now()];
  const outcome = await load().then((data) => ({ data }), (error) => ({ error }));
  if (thisRound !== round) return;
  // A slow server is asked less often, since its time belongs to the bot.
  const pause = Math.min(Math.max(USUAL_PAUSE, 5 * (performance.now() - began)), LONGEST_PAUSE);
  timer = setTimeout(refreshIfWanted, pause);
  show(outcome);
}

export const isPaused = () => paused;

export function togglePause() {
  paused = !paused;
  return refresh();
}

function refreshIfWanted() {
  if (!paused && !document.hidden) refresh();
}

document.addEventListener("visibilitychange", refreshIfWanted);
