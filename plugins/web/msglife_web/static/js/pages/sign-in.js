import { signIn } from "../api.js";
import { h, patch } from "../dom.js";
import { brand } from "../shell.js";
import { notice } from "../widgets.js";

const REFUSALS = {
  401: "That is not the token.",
  403: "That token cannot operate. The console needs the one in MSGLIFE_API_TOKEN.",
};

export function signInForm(reason, onSignedIn) {
  // With no name, the field is in no form's data, and so can never reach a URL.
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const trouble = h("div", { role: "alert" }, reason && notice("warn", reason));

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn(token.value.trim());
    } catch (error) {
      patch(trouble, notice("bad", REFUSALS[error.status] ?? error.message));
      return token.select();
    }
    onSignedIn();
  }

  return h("main.sign-in",
    h("form.card.stack", { onsubmit },
      brand(),
      h("div",
        h("h1", "Sign in"),
        h("p.muted", "Use the value of ", h("code", "MSGLIFE_API_TOKEN"), " that the bot was started with.")),
      h("div", trouble, h("label", h("span", "Token"), token)),
      h("button.primary", "Sign in")));
}
