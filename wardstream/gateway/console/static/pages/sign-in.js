import { signIn } from "../api.js";
import { el, fill } from "../dom.js";
import { brand, field } from "../parts/layout.js";

export function signInPage(reason, enter) {
  const token = el("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    placeholder: "wst_…",
  });
  const problem = el("p.problem", { role: "alert" }, reason);

  async function onsubmit(event) {
    event.preventDefault();
    const typed = token.value;
    token.value = "";
    await signIn(typed).then(enter, (failure) => {
      fill(problem, failure.message);
      token.focus();
    });
  }

  return el(
    "main.entrance",
    brand(),
    el(
      "form.card.stack",
      { onsubmit },
      el("h1", "Sign in"),
      field("Token", token),
      problem,
      el("button.primary", "Sign in"),
      el("p.muted", "Use ", el("code", "admin.token"), " from the service's home folder, or make a token of your own:"),
      el("pre", "wardstream token create NAME --role approver"),
    ),
  );
}
