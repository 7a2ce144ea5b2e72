// What may block an account's payments: a freeze, its funds, and its limits with their usage.

import { element, facts, notice } from "./dom.js";
import { dateTime, decimal, duration, grouped, money, total } from "./format.js";

/**
 * What is held counts against `window_amount`, as well as what was spent.
 * @param {Account} state
 * @returns {bigint}
 */
const windowUsage = (state) => total([state.window_spent ?? 0, state.held]);

/**
 * @param {Whole | bigint} used
 * @param {Limit} limit
 * @returns {boolean}
 */
const usedUp = (used, limit) => limit !== "none" && BigInt(used) >= BigInt(limit);

/**
 * Says why any payment from the account would be refused now.
 * @param {Account} state
 * @returns {Content[]}
 */
export function blockNotices(state) {
  const until = `The window ends at ${dateTime(state.window_ends ?? "")} UTC.`;
  return [
    state.frozen !== "none" && notice("bad", "This account is frozen.",
      state.frozen === "all" ? "No money can leave it or reach it, except by a refund." : "Money can reach it, but none can leave, except by a refund."),
    usedUp(windowUsage(state), state.window_amount) && notice("warning", "It has used up its spending limit.", until),
    usedUp(state.window_commands ?? 0, state.window_count) && notice("warning", "It has made as many payments as it may.", until),
    BigInt(state.available) <= 0 && BigInt(state.held) > 0 && notice("warning", "All of its money is held.", "See its open holds."),
    BigInt(state.available) < 0 && BigInt(state.held) === 0n && notice("warning", "It owes more than its overdraft allows."),
  ];
}

/**
 * @param {Whole | bigint} used
 * @param {Limit} limit
 * @param {(number: Whole | bigint) => string} show
 * @param {Content} [remark]
 * @returns {Content}
 */
function usage(used, limit, show, remark) {
  if (limit === "none") return false;
  const meter = Object.assign(element("meter"), { max: 1, high: 0.9, optimum: 0, value: Number(used) / Number(limit) });
  return element("span", `${show(used)} of ${show(limit)}`, meter, remark && element("small", remark));
}

/**
 * @param {Account} state
 * @param {RateLimits | undefined} rates Missing if the token may not see them.
 * @returns {Content[]}
 */
export function limitsOf(state, rates) {
  const amount = (/** @type {Limit | undefined} */ limit) => limit !== undefined && limit !== "none" && money(limit, state);
  const rate = rates && (Object.hasOwn(rates.accounts, state.account) ? rates.accounts[state.account] : rates.account_rate);
  const calendar = state.window !== undefined && state.window !== "none";
  const limits = facts({
    "Most in one payment": amount(state.max_debit),
    "Spent in this window": usage(windowUsage(state), state.window_amount, (units) => decimal(units, state),
      BigInt(state.held) > 0 && `including ${decimal(state.held, state)} that is held`),
    "Payments in this window": usage(state.window_commands ?? 0, state.window_count, grouped),
    Window: state.window_ends && element("span", calendar ? `a ${state.window} in ${state.window_zone}` : duration(state.window_ms / 1000),
      element("small", `ends at ${dateTime(state.window_ends)} UTC`)),
    "Alert below": amount(state.alert_below),
    "Rate limit": rate !== undefined && rate !== "none" && element("span", `${grouped(rate)} a second`,
      element("small", "A command over it leaves no line in the statement.")),
  });
  return [limits.length > 0 ? element("dl.facts", ...limits) : element("p.empty", "This account has no spending limits.")];
}
