// An account's entries and refusals, newest first. They always end at the balance that the page shows: older pages
// are only appended, and only a refresh of the whole account brings newer ones.

import { element, field, fill, find, joined, link, table, tableRow } from "./dom.js";
import { dateTime, decimal, midnight, signed, tagList } from "./format.js";
import { expectOk } from "./ledger.js";
import { plot } from "./plot.js";
import { reasonFor } from "./refusals.js";
import { Task } from "./task.js";

const PAGE = 25;
const MOST_REREAD = 400;
const SHOWN_COUNTERPARTIES = 3;
const TITLES = ["Entry", "Time", "Details", ">Change", ">Balance"];

/**
 * @param {Line} line
 * @returns {boolean}
 */
const refused = (line) => line.status !== undefined && line.status !== "ok";

/**
 * @param {Session} session
 * @param {Line} line
 * @param {Account} state
 * @returns {HTMLElement}
 */
function rowOf(session, line, state) {
  const others = line.counterparties ?? [];
  const unnamed = others.length - SHOWN_COUNTERPARTIES;
  const row = tableRow(TITLES, [
    element("span", element("b", line.op), " ", line.key && link(session, "keys", line.key, line.seq),
      refused(line) && element("small.failed", "Refused, because ", reasonFor(session, line, new Map([[state.account, state]]))),
      others.length > 0 && element("small", "with ",
        ...joined(others.slice(0, SHOWN_COUNTERPARTIES).map((name) => link(session, "accounts", name)), ", "), unnamed > 0 && ` and ${unnamed} more`)),
    element("span", element("time", dateTime(line.time)), element("small", ...joined([`entry ${line.seq}`, line.by && `by ${line.by}`], " "))),
    element("span", line.memo && element("span.name.memo", line.memo), element("small.name", ...joined([
      tagList(line.tags),
      line.happened_at && `happened ${dateTime(line.happened_at)}`,
      line.group !== undefined && `part of the group at entry ${line.group}`,
    ], " · "))),
    !refused(line) && element("span", element(BigInt(line.change ?? 0) > 0 ? "span.gain" : "span", signed(line.change ?? 0, state)),
      BigInt(line.held_change ?? 0) !== 0n && element("small", `${signed(line.held_change ?? 0, state)} held`),
      line.lapsed !== undefined && element("small", `${decimal(line.lapsed, state)} lapsed`)),
    !refused(line) && decimal(line.balance ?? 0, state),
  ]);
  row.classList.toggle("refused", refused(line));
  return row;
}

/**
 * @param {HTMLElement} place
 * @param {Line[]} lines
 * @param {Unit} unit
 * @returns {void}
 */
function plotBalance(place, lines, unit) {
  const applied = lines.filter((line) => !refused(line)).reverse();
  place.hidden = applied.length < 2;
  if (place.hidden) return;
  const values = applied.map((line) => Number(line.balance) / 10 ** (unit.scale ?? 0));
  plot(place, [{ label: "balance after each entry", values }], [`entry ${applied[0].seq}`, `entry ${applied.at(-1)?.seq}`], { steps: true, height: 130 });
}

/**
 * @param {Session} session
 * @param {HTMLElement} card
 * @param {string} account
 * @param {() => void} refresh Reads the account again, with `request`, and passes the reply to `show`.
 * @returns {{request: () => Command, show: (state: Account, page: Reply) => void}}
 */
export function statementCard(session, card, account, refresh) {
  const task = new Task(find(card, "output"));
  const older = find(card, "#older");
  /** @type {Line[]} */
  let lines = [];
  /** @type {Command} */
  let query = { op: "statement" };

  /**
   * @param {Account} state
   * @param {Reply} page
   */
  function append(state, page) {
    // On a busy account, entries may have come between the balance and the statement.
    const added = page.lines.filter((line) => refused(line) || BigInt(line.version ?? 0) <= BigInt(state.version));
    const rows = added.map((line) => rowOf(session, line, state));
    if (lines.length > 0) find(card, "tbody").append(...rows);
    else fill(find(card, "#lines"), rows.length > 0 ? table(TITLES, rows) : page.next === undefined && element("p.empty", "There are no entries."));
    lines = [...lines, ...added];
    plotBalance(find(card, "#balance-plot"), lines, state);
    older.hidden = page.next === undefined;
    const next = { ...query, limit: PAGE, before_seq: page.next };
    older.onclick = () => task.run(async (options) => append(state, await session.ledger.read(next, options)));
  }

  find(card, "form").onchange = () => {
    if (/** @type {HTMLFormElement} */ (find(card, "form")).checkValidity()) refresh();
  };
  find(card, "form").onsubmit = (event) => event.preventDefault();
  return {
    request() {
      query = { op: "statement", account, refusals: field(card, "refusals").checked || undefined, until: midnight(field(card, "until"), 1) };
      return { ...query, limit: Math.min(Math.max(PAGE, lines.length), MOST_REREAD) };
    },
    show: (state, page) => task.run(async () => {
      lines = [];
      if (page.status !== "ok") {
        fill(find(card, "#lines"));
        older.hidden = find(card, "#balance-plot").hidden = true;
      }
      append(state, expectOk(page));
    }),
  };
}
