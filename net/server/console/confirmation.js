// Asks before a write, and sends it at most once. Its idempotency key is made when the dialog opens. Once an attempt
// may have reached the ledger, the fields are locked, and a retry sends the very same command.

import { field, fill, find, fromTemplate, onSubmit } from "./dom.js";
import { trimmed } from "./format.js";
import { Failure, NO_ANSWER } from "./ledger.js";
import { reasonFor } from "./refusals.js";
import { Task } from "./task.js";

/**
 * @typedef {object} Write
 * @property {string} verb Names the button, and is part of the key.
 * @property {Content[]} question
 * @property {Content[]} fields
 * @property {() => Command} build Reads the fields. It throws if they are wrong.
 * @property {(reply: Reply) => string} describe Says what a successful write did.
 * @property {Map<string, Unit>} units The assets of the accounts that it concerns.
 * @property {() => void} refresh Called when the ledger may have changed.
 * @property {string} [subject] Set for a write that would do harm if it ran twice. If its dialog is closed while the
 *     outcome is unknown, the next one with this subject is that same dialog, with its key.
 */

/**
 * @param {Session} session
 * @param {Write} write
 * @returns {HTMLDialogElement}
 */
function newDialog(session, { verb, question, fields, build, describe, units, refresh, subject }) {
  const dialog = /** @type {HTMLDialogElement} */ (fromTemplate("confirmation"));
  const inputs = /** @type {HTMLFieldSetElement} */ (find(dialog, "fieldset"));
  const [confirm, close] = [find(dialog, ".confirm"), find(dialog, ".close")];
  const task = new Task(find(dialog, "output"));
  const key = session.rights.newKey(verb.toLowerCase());
  /** @type {Command | undefined} A command that was sent, and whose outcome is not known. */
  let inDoubt;

  /** @returns {Promise<Content>} */
  async function send() {
    const retrying = inDoubt !== undefined;
    inDoubt ??= { ...build(), key, memo: trimmed(field(dialog, "memo").value) || undefined };
    inputs.disabled = true;
    close.textContent = "Close";
    const reply = await session.ledger.write(inDoubt).catch(() => /** @type {Reply} */ ({ status: NO_ANSWER }));
    if (reply.seq !== undefined) {
      inDoubt = undefined;
      confirm.hidden = true;
      close.focus();
      refresh();
      if (reply.status === "ok") return `${describe(reply)}${reply.replayed ? " The earlier attempt had gone through, and nothing ran twice." : ""}`;
      throw new Error(`Nothing was changed. The ledger refused this, because ${reasonFor(session, reply, units).textContent}.`);
    }
    confirm.textContent = "Try again";
    const why = new Failure(reply).message;
    if (retrying || reply.status === NO_ANSWER || reply.status === "outcome_unknown") {
      throw new Error(`It is not known whether this went through. ${why} Trying again is safe, because it can't run twice.`);
    }
    inDoubt = undefined;
    inputs.disabled = false;
    throw new Error(`Nothing was changed. ${why}`);
  }

  fill(find(dialog, "h2"), ...question);
  fill(find(dialog, ".fields"), ...fields);
  fill(find(dialog, "code"), key);
  confirm.textContent = verb;
  dialog.dataset.subject = subject ?? "";
  onSubmit(find(dialog, "form"), () => {
    if (!task.running && !confirm.hidden) task.run(send);
  });
  close.onclick = () => dialog.close();
  dialog.onclose = () => {
    if (inDoubt !== undefined) refresh();
    if (inDoubt === undefined || subject === undefined) dialog.remove();
  };
  return session.root.appendChild(dialog);
}

/**
 * @param {Session} session
 * @param {Write} write
 * @returns {void}
 */
export function confirmWrite(session, write) {
  const unsettled = [...session.root.querySelectorAll("dialog")].find((dialog) => dialog.dataset.subject === write.subject);
  (unsettled ?? newDialog(session, write)).showModal();
}
