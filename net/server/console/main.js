// Signs in and out. All that a person sees or types is in one copy of a template, which signing out throws away.

import { field, fill, find, fromTemplate, ignoreRepeats, onSubmit } from "./dom.js";
import { trimmed } from "./format.js";
import { watchHealth } from "./health.js";
import { keysView } from "./key.js";
import { Failure, Ledger, NO_ANSWER } from "./ledger.js";
import { forgetPlaces, navigate } from "./navigation.js";
import { overview } from "./overview.js";
import { Rights } from "./rights.js";
import { accountsView } from "./search.js";
import { Task } from "./task.js";

const TOKEN_ITEM = "hotledger-token";

const signInForm = find(document, "#sign-in");
const signingIn = new Task(find(signInForm, "output"));
/** @type {Session | undefined} */
let session;

/**
 * @param {string} [reason]
 * @returns {void}
 */
function signOut(reason = "") {
  sessionStorage.removeItem(TOKEN_ITEM);
  forgetPlaces();
  session?.ledger.close();
  session?.root.remove();
  session = undefined;
  signInForm.hidden = false;
  fill(find(signInForm, "output"), reason);
  field(signInForm, "token").focus();
}

/**
 * @param {Ledger} ledger
 * @param {Rights} rights
 * @returns {Session}
 */
function startSession(ledger, rights) {
  const root = document.body.appendChild(fromTemplate("session"));
  fill(find(root, "#holder"), rights.holder);
  fill(find(root, "#scope"), rights.scope && `Your token is narrowed: ${rights.scope}`);
  find(root, "#sign-out").onclick = () => signOut();

  /** @type {Session} */
  const started = { root, ledger, rights, go: (place) => go(place) };
  const whole = overview(started);
  const go = navigate(started, { overview: whole.show, accounts: accountsView(started), keys: keysView(started) });
  watchHealth(started, whole.update);
  return started;
}

/**
 * @param {string} token
 * @returns {void}
 */
function signIn(token) {
  signingIn.run(async (options) => {
    const ledger = new Ledger(token, () => {
      if (session?.ledger === ledger) signOut("You were signed out, because your token was revoked or has expired.");
    });
    /** @type {OwnToken} */
    const own = await ledger.control({ op: "token" }, options).catch((error) => {
      if (options.signal.aborted) throw error;
      signInForm.hidden = false;
      if (!(error instanceof Failure) || error.status === NO_ANSWER || error.status === "overloaded") throw error;
      signOut();
      throw new Error("This token was not accepted. Check that you pasted all of it, or ask whoever runs the ledger for a new one.");
    });
    sessionStorage.setItem(TOKEN_ITEM, token);
    signInForm.hidden = true;
    session = startSession(ledger, new Rights(own));
  });
}

ignoreRepeats();
onSubmit(signInForm, () => {
  const typed = field(signInForm, "token");
  const token = trimmed(typed.value);
  typed.value = "";
  signOut();
  signIn(token);
});
// The Back button can bring this page back as it was, after its user signed out in a later copy of it.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  session?.root.remove();
  location.reload();
});

const keptToken = sessionStorage.getItem(TOKEN_ITEM);
if (keptToken === null) signOut();
else signIn(keptToken);
