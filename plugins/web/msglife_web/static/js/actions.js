// The operator's buttons. Each asks first and names its subject, since a live list can move
// under the pointer, and what reaches a chat cannot be taken back.

import { markAccountsStale } from "./accounts.js";
import { post } from "./api.js";
import { h } from "./dom.js";
import { confirm, toast } from "./feedback.js";
import { count, countOf } from "./format.js";
import { refresh } from "./live.js";

export function messageActions({ id, to, state, status }) {
  const subject = `message ${id} to ${to}`;
  const act = (verb, path, details) => action(verb, `v1/messages/${id}/${path}`, details);
  const cancel = act("Cancel", "cancel", {
    question: `Cancel ${subject}?`,
    consequence: "Nothing more of it is sent. What is already in the chat stays there.",
    verb: "Cancel the message",
    done: `Message ${id} is cancelled.`,
    isDangerous: true,
  });
  const retry = (consequence) =>
    act("Retry", "retry", { question: `Retry ${subject}?`, consequence, done: `Message ${id} is queued again.` });
  if (state === "failed") return [retry("What has not arrived is queued again."), cancel];
  if (state !== "held") return status === "queued" ? [cancel] : [];
  return [
    act("It arrived", "resolve", {
      body: { sent: true },
      question: `Is ${subject} in the chat?`,
      consequence: "The part in doubt is recorded as sent, and does not go out again.",
      done: `Message ${id} is resolved.`,
    }),
    act("It did not", "resolve", {
      body: { sent: false },
      question: `Is ${subject} missing from the chat?`,
      consequence: "It goes out again, with no mark.",
      verb: "Send it",
      done: `Message ${id} is queued again.`,
    }),
    retry("It goes out again, marked as a possible duplicate. Use this if you cannot tell."),
    cancel,
  ];
}

export function eventActions({ id, address, status, has_step_in_doubt }) {
  const subject = `event ${id} from ${address}`;
  const retry = (label, details) =>
    action(label, `v1/events/${id}/retry`, { done: `Event ${id} goes to the handler.`, ...details });
  if (status === "dropped") {
    return [retry("Let it through", {
      question: `Let ${subject} through?`,
      consequence: "The handler answers it, in spite of the reason for which it was dropped.",
    })];
  }
  if (status !== "dead") return [];
  return [
    retry("Retry", {
      question: `Retry ${subject}?`,
      consequence: "The handler runs again. Steps that finished are not repeated.",
    }),
    has_step_in_doubt && retry("Repeat the step", {
      body: { repeat_steps: true },
      question: `Repeat the step in doubt for ${subject}?`,
      consequence: "Do this only if you have checked that it took no effect.",
      isDangerous: true,
    }),
    action("Dismiss", `v1/events/${id}/dismiss`, {
      question: `Dismiss ${subject}?`,
      consequence: "It is left unanswered, and no longer needs attention.",
      done: `Event ${id} is dismissed.`,
      isDangerous: true,
    }),
  ];
}

/** `box` is outbox or inbox. */
export const retryAll = (box, total, noun) =>
  action("Retry all", `v1/${box}/retry`, {
    body: {},
    question: `Retry ${countOf(total, noun)}?`,
    consequence: "That is every one, of every account, and not only those on this page.",
    done: ({ changed, refused }) =>
      `${count(changed)} retried.${refused ? ` ${count(refused)} could not be.` : ""}`,
  });

export function accountAction({ name, state }) {
  const path = `v1/accounts/${encodeURIComponent(name)}`;
  return state === "paused"
    ? action("Resume", `${path}/resume`, {
        question: `Resume ${name}?`,
        consequence: "It receives again, and its queue goes out.",
        done: `${name} is resumed.`,
      })
    : action("Pause", `${path}/pause`, {
        question: `Pause ${name}?`,
        consequence: "It stops sending and receiving, also across restarts. Messages are still accepted.",
        done: `${name} is paused.`,
        isDangerous: true,
      });
}

export function broadcastActions({ key, state, queued }) {
  if (!queued) return [];
  const act = (verb, done, consequence, details) =>
    action(verb, `v1/broadcasts/${encodeURIComponent(key)}/${verb.toLowerCase()}`,
      { question: `${verb} ${key}?`, consequence, done: `${key} is ${done}.`, ...details });
  const rest = countOf(queued, "recipient");
  return state === "cancelled" ? [] : [
    state === "paused"
      ? act("Resume", "resumed", `It goes on to ${rest}.`)
      : act("Pause", "paused", "It stops until it is resumed, also across restarts."),
    act("Cancel", "cancelled", `${rest} will not get it. This cannot be undone.`,
      { verb: "Cancel the broadcast", isDangerous: true }),
  ];
}

function action(label, path, { body, done, ...question }) {
  async function onclick({ currentTarget: button }) {
    if (button.ariaBusy || !(await confirm({ verb: label, ...question }))) return;
    button.ariaBusy = "true";
    try {
      const answer = await post(path, body);
      toast("good", typeof done === "function" ? done(answer) : done);
    } catch (error) {
      toast("bad", error.message);
    }
    markAccountsStale();
    await refresh();
    button.ariaBusy = null;
    // The button has gone with its row, and the keyboard would start again from the top.
    if (!button.isConnected) document.querySelector("main").focus({ preventScroll: true });
  }
  return h("button", { onclick, "data-key": label }, label);
}
