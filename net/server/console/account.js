// One account: its balance and how that comes about, its grants and holds, and the cards of the other modules.

import { button, element, facts, fill, find, fromTemplate, link, table } from "./dom.js";
import { dateTime, decimal, timeOfDay, total } from "./format.js";
import { freezeButtons } from "./freeze.js";
import { expectOk } from "./ledger.js";
import { blockNotices, limitsOf } from "./limits.js";
import { statementCard } from "./statement.js";
import { sumsCard } from "./sums.js";
import { Task } from "./task.js";

const HOLDS_PAGE = 10;
const LISTED_GRANTS = 100;

/**
 * @param {Account} state
 * @returns {HTMLElement[]}
 */
function figures(state) {
  const figure = (/** @type {Whole} */ units, /** @type {string} */ remark) =>
    element("span", decimal(units, state), element("small", remark));
  const grants = state.grants ?? [];
  const granted = `${grants.length < LISTED_GRANTS ? "" : "at least "}${decimal(total(grants.map((grant) => grant.remaining)), state)}`;
  return facts({
    Balance: figure(state.balance, grants.length > 0 ? `of which ${granted} is from grants` : "all that came in, less all that went out"),
    "− Held": figure(state.held, "reserved by open holds"),
    "+ Overdraft": figure(state.overdraft, "how far it may go below zero"),
    "= Available": figure(state.available, "what it can spend now"),
  });
}

/**
 * @param {Session} session
 * @param {Account} state
 * @returns {Content[]}
 */
function grantsOf(session, state) {
  const grants = state.grants ?? [];
  return [
    table(["Grant", "Expires", ">Remaining", ">Held"], grants.map((grant) => [
      element("span", grant.key ? link(session, "keys", grant.key) : "(hidden)", element("small", `priority ${grant.priority}`)),
      element("time", grant.expires_at ? dateTime(grant.expires_at) : "never"),
      decimal(grant.remaining, state), decimal(grant.held, state),
    ])),
    element("p.note", "Grants are spent in this order, before other money.", grants.length >= LISTED_GRANTS && ` Only the first ${LISTED_GRANTS} are shown.`),
  ];
}

/**
 * @param {Session} session
 * @param {HTMLElement} card
 * @returns {(state: Account, page: Reply) => void}
 */
function holdsCard(session, card) {
  const task = new Task(find(card, "output"));
  /**
   * @param {Account} state
   * @param {Hold[]} holds
   * @param {Whole | undefined} before
   */
  function show(state, holds, before) {
    const more = () => task.run(async (options) => {
      const page = await session.ledger.read({ op: "holds", account: state.account, limit: HOLDS_PAGE, before_seq: before }, options);
      show(state, [...holds, ...page.holds], page.next);
    });
    fill(find(card, "div"),
      table(["Hold", "Expires", ">Reserved"], holds.map((hold) => [
        element("span", hold.key ? link(session, "keys", hold.key) : "(hidden)", hold.memo && element("small.name", hold.memo)),
        element("time", dateTime(hold.deadline)),
        decimal(total(hold.legs.filter((leg) => leg.from === state.account).map((leg) => leg.amount)), state),
      ])), before !== undefined && button("Older holds", more));
  }
  return (state, page) => task.run(async () => {
    card.hidden = page.holds?.length === 0;
    show(state, expectOk(page).holds, page.next);
  });
}

/**
 * Builds the elements of one account. They are never used for another, so no late reply can land under the wrong name.
 * @param {Session} session
 * @param {string} account
 * @returns {{account: string, root: HTMLElement, refresh: () => void, cancel: () => void}}
 */
function newAccount(session, account) {
  const { ledger, rights } = session;
  const root = fromTemplate("account");
  const task = new Task(find(root, "#account-state output"));
  const statement = statementCard(session, find(root, "#statement"), account, refresh);
  const sums = sumsCard(session, find(root, "#sums"));
  const showHolds = holdsCard(session, find(root, "#holds"));

  function refresh() {
    task.run(async (options) => {
      // The balance comes first, so that the statement has every entry that it reflects.
      const reads = [{ op: "balance", account }, statement.request(), { op: "holds", account, limit: HOLDS_PAGE }]
        .filter(({ op }) => rights.mayRead(op));
      const [replies, rates] = await Promise.all([
        ledger.readAll(reads, options),
        rights.mayControl("flow") ? /** @type {Promise<RateLimits>} */ (ledger.control({ op: "flow" }, options)) : undefined,
      ]);
      const replyTo = new Map(reads.map(({ op }, i) => [op, replies[i]]));
      const [state] = expectOk(replies[0]).accounts;
      root.classList.add("loaded");
      fill(find(root, "#asset"), state.asset !== "default" && state.asset);
      fill(find(root, "#read-at"), `As of ${timeOfDay()}`);
      fill(find(root, "#freeze"), ...freezeButtons(session, state, refresh));
      fill(find(root, "#blocks"), ...blockNotices(state));
      fill(find(root, "#figures"), ...figures(state));
      fill(find(root, "#limits div"), ...limitsOf(state, rates));
      fill(find(root, "#grants div"), ...grantsOf(session, state));
      find(root, "#grants").hidden = !state.grants?.length;
      const [lines, holds] = [replyTo.get("statement"), replyTo.get("holds")];
      if (lines) statement.show(state, lines);
      if (holds) showHolds(state, holds);
      if (rights.mayRead("sums")) sums.show(state);
    });
  }

  fill(find(root, "h2"), account);
  find(root, "#refresh").onclick = refresh;
  for (const op of ["statement", "holds", "sums"]) find(root, `#${op}`).hidden = !rights.mayRead(op);
  return { account, root, refresh, cancel: () => [task, sums].forEach((part) => part.cancel()) };
}

/**
 * @param {Session} session
 * @returns {{open: (name: string) => void, close: () => void, name: () => string | undefined}}
 */
export function accountPanel(session) {
  /** @type {ReturnType<typeof newAccount> | undefined} */
  let shown;
  function close() {
    shown?.cancel();
    shown?.root.remove();
    shown = undefined;
  }
  return {
    open(name) {
      if (shown?.account !== name) {
        close();
        shown = newAccount(session, name);
        find(session.root, "#accounts").append(shown.root);
      }
      shown.refresh();
    },
    close,
    name: () => shown?.account,
  };
}
