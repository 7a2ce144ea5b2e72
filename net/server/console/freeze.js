// Freezes and unfreezes an account.

import { confirmWrite } from "./confirmation.js";
import { button, element, find, fromTemplate } from "./dom.js";

/**
 * @param {Session} session
 * @param {Account} state
 * @param {() => void} refresh
 * @returns {Content[]} None unless the token may freeze.
 */
export function freezeButtons(session, state, refresh) {
  /**
   * @param {string} verb
   * @param {HTMLElement} fields
   * @param {() => string} frozen
   * @param {string} result
   */
  const ask = (verb, fields, frozen, result) => confirmWrite(session, {
    verb,
    question: [`${verb} `, element("span.name", state.account), "?"],
    fields: [fields],
    build: () => ({ op: "configure", account: state.account, frozen: frozen() }),
    describe: () => result,
    units: new Map([[state.account, state]]),
    refresh,
  });
  const freeze = () => {
    const choices = fromTemplate("freeze-choices");
    ask("Freeze", choices, () => /** @type {HTMLInputElement} */ (find(choices, ":checked")).value, "The account is frozen.");
  };
  const unfreeze = () =>
    ask("Unfreeze", element("p", "Money will be able to leave the account and to reach it."), () => "none", "The account is no longer frozen.");
  return session.rights.mayFreeze ?
    [state.frozen !== "all" && button("Freeze…", freeze), state.frozen !== "none" && button("Unfreeze…", unfreeze)] : [];
}
