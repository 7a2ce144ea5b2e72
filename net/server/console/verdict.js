// Tells a key's story in words and a table: whether money moved, and whether it came back.

import { element, link, notice, table } from "./dom.js";
import { money, total } from "./format.js";
import { reasonFor } from "./refusals.js";
import { originalOf, unitOfLeg } from "./story.js";

/** @type {Record<string, string>} */
const PAYMENTS = { deduct: "Charged", capture: "Charged", transfer: "Paid", credit: "Credited" };

/** @type {Record<string, [title: string, details: string]>} */
const OTHERS = {
  cancelled: ["Cancelled, so no money moved.", "The key was cancelled before any command used it, and none can use it now."],
  adopted: ["Done by the previous system.", "This key was handled before the move to this ledger, which moved no money under it."],
};

/**
 * @param {Story} story
 * @returns {boolean}
 */
const isGrant = ({ command }) => ["expires_at", "ttl_ms", "priority"].some((name) => name in command) && command.op === "credit";

/**
 * @param {Story} story
 * @returns {bigint[] | undefined} What each leg of a payment has given back, if the ledger still knows.
 */
export const returnedOf = ({ command, reply, remaining }) =>
  (command.op in PAYMENTS ? remaining?.map((left, i) => BigInt(reply.amounts?.[i] ?? 0) - BigInt(left)) : undefined);

/**
 * @param {Story} story
 * @returns {HTMLElement}
 */
function paymentVerdict(story) {
  const [done, returned] = [PAYMENTS[story.command.op], returnedOf(story)];
  const back = isGrant(story) ? "refunded or expired" : "refunded";
  if (!returned) {
    return notice("warning", `${done}, but whether it was refunded is not known here.`,
      "It is older than the history that this node keeps. Look for a refund in the account's statement.");
  }
  if (total(returned) === 0n) return notice("good", `${done}, and not refunded.`);
  return notice("neutral", `${done}, and ${total(story.remaining ?? []) === 0n ? "fully" : "partly"} ${back}.`);
}

/**
 * A hold that is open, released or expired may still have been captured in part, which only its sequels show.
 * @param {NonNullable<Story["state"]>} state
 * @param {Sequels} sequels
 * @returns {HTMLElement}
 */
function holdVerdict(state, { found, complete }) {
  const captures = found.filter(({ command }) => command.op === "capture");
  const charged = total(captures.flatMap(({ reply }) => reply.amounts ?? []));
  const returned = total(captures.flatMap((capture) => returnedOf(capture) ?? []));
  const fate = { open: "The hold is still open.", captured: "The hold is closed.", released: "The hold was released.", expired: "The hold has expired." }[state];
  if (charged > 0n) {
    const refunds = returned === 0n ? "" : returned === charged && complete ? ", and fully refunded" : ", and partly refunded";
    return notice("neutral", `Held, then charged${refunds}.`, fate, " Each charge has a key of its own, under which it can be refunded.");
  }
  if (complete) return notice("neutral", state === "open" ? "Held, and not charged yet." : "Held, and never charged.", fate);
  return state === "captured" ? notice("neutral", "Held, then captured.", "The capture has a key of its own, which shows what was charged.") :
    notice("neutral", "Held.", fate, " Part of it may have been charged, under a key of its own.");
}

/**
 * @param {Session} session
 * @param {Story} story
 * @param {Map<string, Unit>} units
 * @param {Sequels} [sequels]
 * @returns {HTMLElement}
 */
export function verdictOf(session, story, units, sequels = { found: [], complete: false }) {
  const { command, reply, state } = story;
  if (state !== undefined) return holdVerdict(state, sequels);
  const known = OTHERS[reply.status];
  if (known) return notice("neutral", ...known);
  if (reply.status !== "ok") {
    return notice("bad", "Refused, so no money moved.", reply.step !== undefined && `Step ${reply.step + 1} of the group failed, so none of it ran. `,
      "It was refused because ", reasonFor(session, reply, units), ". ", element("code", [reply.status, reply.limit].filter(Boolean).join(": ")));
  }
  if (command.op in PAYMENTS) return paymentVerdict(story);
  const original = originalOf(command);
  const of = original !== undefined && link(session, "keys", original, reply.seq);
  switch (command.op) {
    case "refund": return notice("good", "Refunded.", "This gave back money from ", of, ".");
    case "release": return notice("neutral", "Released.", "This freed the hold ", of, ", and moved no money.");
    case "adjust": return notice("neutral", "Adjusted.", "This changed the hold ", of, ", and moved no money.");
    case "hold": return notice("neutral", "Held.", "The hold has closed since, and the entries that say how have left this node.");
    case "atomic": return notice("good", "Done.", "All the steps of this group ran together.");
    default: return notice("good", "Done.", "This moved no money. ", command.account !== undefined &&
      element("span", "It concerns the account ", link(session, "accounts", command.account), "."));
  }
}

/**
 * @param {Session} session
 * @param {Story} story
 * @param {Map<string, Unit>} units
 * @returns {Content[]}
 */
export function legsTable(session, story, units) {
  const { command, reply, legs, state } = story;
  const asked = originalOf(command) === undefined ? legs?.map((leg) => leg.amount) : command.amounts;
  const amounts = reply.status === "ok" ? reply.amounts : asked;
  if (!amounts?.length) return [];
  const second = state === undefined ? returnedOf(story) : story.remaining;
  const titles = ["From", "To", reply.status === "ok" ? ">Amount" : ">Asked for"];
  if (second) titles.push(state !== undefined ? ">Still held" : isGrant(story) ? ">Refunded or expired" : ">Refunded");
  const rows = amounts.map((amount, i) => {
    const leg = legs?.[i];
    const unit = unitOfLeg(leg, units);
    const ends = [leg?.from, leg?.to].map((name) => (name === undefined ? "unknown" : link(session, "accounts", name)));
    return [...ends, money(amount, unit), ...(second ? [money(second[i], unit)] : [])];
  });
  return [Object.assign(table(titles, rows), { className: "legs" }), ...lapseNotices(session, reply, units)];
}

/**
 * @param {Session} session
 * @param {Reply} reply
 * @param {Map<string, Unit>} units
 * @returns {Content[]}
 */
export const lapseNotices = (session, reply, units) => (reply.accounts ?? []).map(({ account, lapsed }) =>
  lapsed !== undefined && notice("warning", `${money(lapsed, units.get(account))} lapsed.`,
    "It came from a grant that had expired, so it did not stay with ", link(session, "accounts", account), "."));
