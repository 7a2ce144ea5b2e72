// Shows and changes the rate limits. A change names only the limits that were edited, and what the page showed for
// them, so the daemon refuses it if someone else has changed one since.

import { button, element, field, find, onSubmit } from "./dom.js";
import { grouped, spellings, trimmed } from "./format.js";
import { Failure, expectOk } from "./ledger.js";
import { LiveTable } from "./live_table.js";
import { Task } from "./task.js";

/** @typedef {import("./ledger.js").Options} Options */

const LIMITS = /** @type {const} */ ({ rate: "All commands", account_rate: "Each account", in_flight: "In flight" });
const NAMES = /** @type {(keyof LIMITS)[]} */ (Object.keys(LIMITS));

/**
 * @param {Session} session
 * @returns {() => void} Reads the limits again.
 */
export function rateLimitsCard({ root, ledger, rights }) {
  const card = find(root, "#rate-limits");
  const [sharedForm, ownForm] = [find(card, "#flow"), find(card, "#own-rate")];
  const editable = rights.mayControl("set_flow");
  // A failed read goes unreported here, because the notice of an outage covers it.
  const reading = new Task(element("output"));
  const saving = new Task(find(card, "output"));
  /** @type {LiveTable<Limit>} */
  const ownRates = new LiveTable(find(card, "#own-rates"), {
    titles: ["Account", ">Its own rate", ">"],
    empty: "No account has a rate of its own.",
    makeCells: (name) => [element("span.name", name), "", editable && button("Remove", () => remove(name), "link")],
    showValue: (rate) => (rate === undefined ? "removed" : grouped(rate)),
  });

  // A field's `defaultValue` is the limit that it showed before it was edited.
  const edited = (/** @type {string} */ name) => trimmed(field(sharedForm, name).value) !== field(sharedForm, name).defaultValue;

  /**
   * @param {RateLimits} limits
   * @param {string[]} [seen] The fields whose edits now count as made to `limits`.
   */
  function show(limits, seen = []) {
    for (const name of NAMES) {
      const [input, now] = [field(sharedForm, name), String(limits[name])];
      if (!edited(name) && input.defaultValue !== now) input.value = input.defaultValue = now;
      if (seen.includes(name)) input.defaultValue = now;
    }
    ownRates.show(new Map(Object.entries(limits.accounts)));
  }

  /**
   * @param {(options: Options) => Promise<Content>} action
   */
  function save(action) {
    if (saving.running) return;
    reading.cancel();
    saving.run(action);
  }

  /**
   * @param {object} change
   * @param {object} expected
   * @param {(now: RateLimits) => string} describe Says what those limits are now, after a conflict.
   * @param {Options} options
   * @returns {Promise<RateLimits>}
   */
  async function send(change, expected, describe, options) {
    try {
      return await ledger.control({ op: "set_flow", ...change, expected }, options);
    } catch (error) {
      if (!(error instanceof Failure) || error.status !== "version_conflict") throw error;
    }
    /** @type {RateLimits} */
    const now = await ledger.control({ op: "flow" }, options);
    show(now, Object.keys(change));
    throw new Error(`Nothing was saved, because someone else has just changed this. ${describe(now)} Try again if you still want your change.`);
  }

  /**
   * @param {string} account
   * @param {string} rate
   * @param {Limit | undefined} shown
   * @param {Options} options
   * @returns {Promise<void>}
   */
  async function setOwnRate(account, rate, shown, options) {
    const describe = (/** @type {RateLimits} */ now) =>
      (Object.hasOwn(now.accounts, account) ? `The rate of ${account} is now ${grouped(now.accounts[account])}.` : `${account} now has no rate of its own.`);
    show(await send({ accounts: { [account]: rate } }, { accounts: { [account]: shown ?? "default" } }, describe, options));
  }

  /** @param {string} account */
  function remove(account) {
    const shown = ownRates.valueOf(account);
    if (shown === undefined) return;
    save(async (options) => {
      await setOwnRate(account, "default", shown, options);
      return `Removed the rate of ${account}, which was ${grouped(shown)}.`;
    });
  }

  onSubmit(sharedForm, () => save(async (options) => {
    const names = NAMES.filter(edited);
    if (names.length === 0) return "You have changed nothing.";
    const change = Object.fromEntries(names.map((name) => [name, trimmed(field(sharedForm, name).value)]));
    const expected = Object.fromEntries(names.map((name) => [name, field(sharedForm, name).defaultValue]));
    const describe = (/** @type {RateLimits} */ now) => names.map((name) => `"${LIMITS[name]}" is now ${grouped(now[name])}.`).join(" ");
    show(await send(change, expected, describe, options), names);
    return "Saved.";
  }));

  onSubmit(ownForm, () => save(async (options) => {
    const names = spellings(field(ownForm, "account").value);
    const rate = trimmed(field(ownForm, "rate").value);
    const shown = names.map((name) => ownRates.valueOf(name));
    const set = (/** @type {number} */ which, remark = "") => async (/** @type {Options} */ now) => {
      await setOwnRate(names[which], rate, shown[which], now);
      return `Saved the rate of ${names[which]}. ${remark}`;
    };
    const last = names.length - 1;
    if (!rights.mayRead("balance")) return set(last, "Your token can't check that this account exists.")(options);
    const replies = await ledger.readAll(names.map((account) => ({ op: "balance", account })), options);
    const known = replies.findIndex((reply) => reply.status === "ok");
    if (known >= 0) return set(known)(options);
    if (replies[last].status !== "unknown_account") expectOk(replies[last]);
    return element("span.failed", `Nothing was saved, because no account is named ${names[last]}. `,
      button("Set it anyway", () => save(set(last, "It applies once that account is opened.")), "link"));
  }));

  ownForm.hidden = find(sharedForm, "button").hidden = !editable;
  for (const name of NAMES) field(sharedForm, name).readOnly = !editable;
  if (!rights.seesAllAccounts) sharedForm.remove();
  return () => {
    if (!saving.running && !reading.running) reading.run(async (options) => show(await ledger.control({ op: "flow" }, options)));
  };
}
