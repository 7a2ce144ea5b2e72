// What came into an account and went out of it over a period, in all or broken down.

import { element, field, fill, find, link, onSubmit, table, tableRow } from "./dom.js";
import { decimal, midnight, signed, trimmed } from "./format.js";
import { expectOk } from "./ledger.js";
import { Task } from "./task.js";

const MOST_GROUPS = 100;
// A breakdown reads every entry of its period.
const TIMEOUT_MS = 120_000;
/** @type {Record<string, string>} */
const HEADINGS = { "": "Period", counterparty: "Counterparty", day: "Day", tag: "Tag" };

/**
 * @param {Session} session
 * @param {HTMLElement} card
 * @returns {{show: (state: Account) => void, cancel: () => void}}
 */
export function sumsCard(session, card) {
  const form = /** @type {HTMLFormElement} */ (find(card, "form"));
  const result = find(card, ".result");
  const task = new Task(find(card, "output"));

  /** @param {Account} state */
  function show(state) {
    onSubmit(form, () => show(state));
    task.run(async (options) => {
      fill(result);
      if (!form.checkValidity()) return;
      const by = field(form, "by").value;
      const [since, until] = [midnight(field(form, "since"), 0), midnight(field(form, "until"), 1)];
      if (since && until && since >= until) throw new Error("The period ends before it starts.");
      const [first, last] = [field(form, "since").value, field(form, "until").value];
      const period = first ? `From ${first} to ${last || "now"}` : last ? `Up to ${last}` : "All time";
      const whole = { op: "sums", account: state.account, since, until };
      const parts = { ...whole, by: by === "tag" ? `tag:${trimmed(field(form, "tag").value)}` : by, limit: MOST_GROUPS };
      const replies = await session.ledger.readAll(by ? [whole, parts] : [whole], { ...options, timeoutMs: TIMEOUT_MS });
      const [[all = { in: "0", out: "0" }], groups = []] = replies.map((reply) => expectOk(reply).groups);

      const titles = [HEADINGS[by], ">In", ">Out", ">Net"];
      const row = (/** @type {Content} */ label, /** @type {{in: string, out: string}} */ sums) =>
        tableRow(titles, [label, decimal(sums.in, state), decimal(sums.out, state), signed(BigInt(sums.in) - BigInt(sums.out), state)]);
      const label = (/** @type {string} */ group) =>
        (by === "counterparty" ? link(session, "accounts", group) : element("span.name", group || "(without this tag)"));
      const totalRow = Object.assign(row(period, all), { className: "total" });
      fill(result, table(titles, [totalRow, ...groups.map((one) => row(label(one.group), one))]));
      if (replies[1]?.more) return `Only the ${by === "day" ? "first" : "largest"} ${MOST_GROUPS} are listed. The total covers all.`;
    });
  }

  field(form, "by").onchange = () => {
    find(form, ".tag").hidden = field(form, "tag").disabled = field(form, "by").value !== "tag";
  };
  return { show, cancel: () => task.cancel() };
}
