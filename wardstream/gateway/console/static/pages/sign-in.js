import { signIn } from "../api.js";
import { button, el, fill } from "../dom.js";
import { brand, field } from "../parts/layout.js";
import { isOffered, leaveForProvider } from "../provider.js";

export function signInPage(reason, enter) {
  const token = el("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    placeholder: "wst_…",
  });
  const problem = el("p.problem", { role: "alert" }, reason);
  const heading = el("h1", "Sign in");
  const leave = () => leaveForProvider().catch((failure) => fill(problem, failure.message));
  isOffered().then((offered) => {
    if (offered) heading.after(button("Use single sign-on", leave, "primary"), el("p.muted", "Or use a token."));
  });

  async function onsubmit(event) {
    event.preventDefault();
    const typed = token.value;
    token.value = "";
    await signIn("/console/sign-in", { token: typed }).then(enter, (failure) => {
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
      heading,
      field("Token", token),
      problem,
      el("button.primary", "Sign in"),
      el("p.muted", "Use ", el("code", "admin.token"), " from the service's home folder, or make a token of your own:"),
      el("pre", "wardstream token create NAME --role approver"),
    ),
  );
}
