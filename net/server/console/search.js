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
   * @param {Options} options
   * @returns {Promise<{prefix: string, page: Reply}>}
   */
  async function list(prefixes, options) {
    const pages = await ledger.readAll(prefixes.map((prefix) => ({ op: "accounts", prefix, limit: PAGE })), options);
    const which = pages.findIndex((page) => page.accounts?.length > 0);
    if (which >= 0) return { prefix: prefixes[which], page: pages[which] };
    expectOk(pages[pages.length - 1]);
    const yours = rights.seesAllAccounts ? "" : " that your token may see";
    throw new Error(prefixes[0] ? `No account${yours} has a name that starts with "${prefixes.at(-1)}".` : `There is no account${yours} yet.`);
  }

  /**
   * Opens the account that has this very name, or the only one that starts with it. Otherwise it lists the matches.
   * @param {string} typed
   * @param {Options} options
   * @returns {Promise<Content>}
   */
  async function search(typed, options) {
    // A whole name needs no listing, for which the ledger would first have to sort its accounts.
    const replies = await ledger.readAll(spellings(typed).map((account) => ({ op: "balance", account })), options);
    const exact = replies.find((reply) => reply.status === "ok") ?? (!mayList && expectOk(replies[replies.length - 1]));
    if (exact) {
      const [{ account }] = exact.accounts;
      panel.open(account);
      return mayList && button("List all accounts that start with this", () => session.go({ view: "accounts", prefix: account }), "link");
    }
    const { prefix, page } = await list(spellings(typed), options);
    if (page.accounts.length === 1) panel.open(page.accounts[0].account);
    else showMatches(prefix, page.accounts, page.next);
  }

  onSubmit(form, () => {
    const typed = field(form, "account").value;
    session.go(typed === "" && mayList ? { view: "accounts", prefix: "" } : { view: "accounts", typed });
  });
  return ({ name, typed, prefix }) => {
    field(form, "account").value = name ?? typed ?? prefix ?? "";
    task.cancel();
    fill(matches);
    // An account that is asked for again stays on the page while it is read again.
    if ((name ?? typed) !== panel.name()) panel.close();
    if (name !== undefined) panel.open(name);
    else if (typed !== undefined) task.run((options) => search(typed, options));
    else if (prefix === undefined) field(form, "account").focus();
    else task.run((options) => list([prefix], options).then(({ page }) => showMatches(prefix, page.accounts, page.next)));
  };
}
