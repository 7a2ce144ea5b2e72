// The view of accounts: finds them by name or by the start of a name, and opens one.

import { accountPanel } from "./account.js";
import { button, element, field, fill, find, link, onSubmit, table } from "./dom.js";
import { decimal, spellings } from "./format.js";
import { expectOk } from "./ledger.js";
import { Task } from "./task.js";

/** @typedef {import("./ledger.js").Options} Options */

const PAGE = 25;

/**
 * @param {Session} session
 * @returns {(place: Place) => void}
 */
export function accountsView(session) {
  const { root, ledger, rights } = session;
  const form = find(root, "#search");
  const matches = find(root, "#matches");
  const task = new Task(find(form, "output"));
  const panel = accountPanel(session);
  const mayList = rights.mayRead("accounts");

  /**
   * @param {string} prefix
   * @param {Account[]} accounts
   * @param {Whole | undefined} after Where the next page starts.
   */
  function showMatches(prefix, accounts, after) {
    const more = () => task.run(async (options) => {
      const page = await ledger.read({ op: "accounts", prefix, limit: PAGE, after }, options);
      showMatches(prefix, [...accounts, ...page.accounts], page.next);
    });
    fill(matches, element("section.card",
      element("h2", prefix ? "Accounts that start with " : "All accounts", element("span.name", prefix)),
      table(["Account", "Asset", ">Balance", ">Available"], accounts.map((one) =>
        [link(session, "accounts", one.account), one.asset, decimal(one.balance, one), decimal(one.available, one)])),
      after !== undefined && button("More accounts", more)));
  }

  /**
   * @param {string[]} prefixes The first that matches anything is used.
   * @param {boolean} opens Whether to open an account that has the very name, or is the only match.
   * @param {Options} options
   * @returns {Promise<Content>}
   */
  async function search(prefixes, opens, options) {
    const replies = await ledger.readAll(prefixes.map((text) =>
      (mayList ? { op: "accounts", prefix: text, limit: PAGE } : { op: "balance", account: text })), options);
    const which = replies.findIndex((reply) => reply.accounts?.length > 0);
    if (which < 0) {
      expectOk(replies[replies.length - 1]);
      const yours = rights.seesAllAccounts ? "" : " that your token may see";
      throw new Error(prefixes[0] ? `No account${yours} has a name that starts with "${prefixes.at(-1)}".` : `There is no account${yours} yet.`);
    }
    const [prefix, { accounts, next }] = [prefixes[which], replies[which]];
    if (!opens || (accounts.length > 1 && accounts[0].account !== prefix)) {
      panel.close();
      showMatches(prefix, accounts, next);
      return "";
    }
    panel.open(accounts[0].account);
    return accounts.length > 1 && button("Show the other accounts that start with this", () => session.go({ view: "accounts", prefix }), "link");
  }

  onSubmit(form, () => session.go({ view: "accounts", typed: field(form, "account").value }));
  return ({ name, typed, prefix }) => {
    const text = name ?? typed ?? prefix;
    field(form, "account").value = text ?? "";
    task.cancel();
    fill(matches);
    if (name !== undefined) return panel.open(name);
    // An account that is searched for again stays while it is read again.
    if (typed === undefined || typed !== panel.name()) panel.close();
    if (text === undefined) field(form, "account").focus();
    else task.run((options) => search(typed === undefined ? [text] : spellings(text), Boolean(typed), options));
  };
}
