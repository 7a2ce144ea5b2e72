// The ledger's recorded refusals, in a support desk's words. The daemon's own messages advise programmers.

import { element, link } from "./dom.js";
import { money } from "./format.js";

/** @type {Record<string, string>} */
const REASONS = {
  insufficient_funds: "not enough was available",
  frozen: "an account was frozen",
  limit_exceeded: "it would have passed a limit",
  unknown_account: "an account did not exist",
  asset_mismatch: "the accounts hold different assets",
  version_conflict: "the account had changed since the caller read it",
  overflow: "a balance would have become too large",
  unknown_hold: "there was no such hold",
  hold_closed: "the hold was already captured or released",
  hold_expired: "the hold had expired",
  capture_exceeds: "it asked for more than was held",
  not_refundable: "there was no such payment, or it was too old to refund",
  refund_exceeds: "it asked for more than was left to refund",
  leg_mismatch: "it did not give one amount for each leg",
  grant_expired: "the grant's deadline had already passed",
  key_used: "one of its steps had a key that was already used",
  account_exists: "the account already existed, with another asset",
  asset_defined: "the asset already had other decimals",
};

/** @type {Record<string, string>} */
const LIMITS = {
  max_debit: "the most that it may pay at once",
  window_amount: "the most that it may spend in one window",
  window_count: "the number of payments that it may make in one window",
  grants: "the number of grants that it may have",
};

/**
 * @param {Session} session
 * @param {Pick<Line, "status" | "account" | "limit" | "available">} refusal A reply, or a line of a statement.
 * @param {Map<string, Unit>} units
 * @returns {HTMLElement} The reason, as a clause that can follow "because".
 */
export function reasonFor(session, { status = "", account, limit = "", available }, units) {
  const unit = units.get(account ?? "");
  const detail = available !== undefined ? `had ${unit ? `only ${money(available, unit)}` : "too little"} available` :
    limit in LIMITS ? `would have passed ${LIMITS[limit]}` :
      { frozen: "was frozen", unknown_account: "did not exist" }[status];
  return account && detail ? element("span", link(session, "accounts", account), ` ${detail}`) : element("span", REASONS[status] ?? status);
}
