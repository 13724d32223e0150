// Asking for the station's token.

import { askFor } from "./dialogs.js";
import { field, h } from "./dom.js";
import { post } from "./server.js";

let asking = null;

/** However many requests are waiting for it, the token is asked for once. */
export function signIn() {
  return (asking ??= ask().finally(() => (asking = null)));
}

function ask() {
  const token = h("input", { type: "password", autocomplete: "current-password" });
  const remember = h("input", { type: "checkbox" });
  return askFor({
    title: "Sign in",
    content: [
      field("Token", token, "Whoever started the station has it."),
      h("label.tick", remember, "Stay signed in on this device"),
    ],
    action: "Sign in",
    isNeeded: true,
    take: () => post(["sign-in"], { token: token.value, remember: remember.checked }),
  });
}

export async function signOut() {
  await post(["sign-out"]);
  location.reload();
}
