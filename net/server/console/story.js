// Reads what became of a key: the legs of its command, their assets, and the later commands that refer to it.

import { OUTSIDE } from "./format.js";

/** @typedef {import("./ledger.js").Options} Options */

const MOST_UNITS = 512;
const SEARCHED_LINES = 400;
const REFERRING_OPS = ["capture", "release", "adjust", "refund"];

/**
 * @param {Leg} leg
 * @returns {string} The account that pays, unless that is the outside.
 */
const accountOf = (leg) => (leg.from === OUTSIDE ? leg.to : leg.from);

/**
 * @param {Leg | undefined} leg
 * @param {Map<string, Unit>} units
 * @returns {Unit | undefined}
 */
export const unitOfLeg = (leg, units) => leg && (units.get(leg.from) ?? units.get(leg.to));

/**
 * @param {Command} command
 * @returns {string | undefined} The key of its hold, or of what it refunds.
 */
export const originalOf = (command) => command.hold ?? command.of;

/**
 * A capture or a refund names no accounts, so its legs are those of its original.
 * @param {Session} session
 * @param {Recorded} entry
 * @param {Options} options
 * @returns {Promise<Leg[] | undefined>}
 */
async function legsOf(session, { command, reply }, options) {
  const { op, account = "", amount = 0 } = command;
  if (op === "credit") return [{ from: OUTSIDE, to: account, amount }];
  if (op === "deduct") return [{ from: account, to: OUTSIDE, amount }];
  const key = originalOf(command);
  if (key === undefined) return command.legs;
  const [original] = await session.ledger.readAll([{ op: "lookup", key }], options);
  // A key may have been used only later, or again after a retention let it go.
  if (original.reply?.status !== "ok" || BigInt(original.reply.seq ?? 0) >= BigInt(reply.seq ?? 0)) return undefined;
  const legs = await legsOf(session, original, options);
  return op === "refund" ? legs?.map((leg) => ({ ...leg, from: leg.to, to: leg.from })) : legs;
}

/**
 * @param {Session} session
 * @param {Recorded} found
 * @param {Options} options
 * @returns {Promise<Story>} Of a refused group, it has only the step that was refused.
 */
export async function readStory(session, { command, reply, state, remaining }, options) {
  const steps = (command.commands ?? []).flatMap((step, i) =>
    (reply.replies || i === reply.step ? [{ command: step, reply: reply.replies?.[i] ?? reply }] : []));
  const keyed = reply.replies ? steps.filter((step) => step.command.key) : [];
  const lookups = await session.ledger.readAll(keyed.map((step) => ({ op: "lookup", key: step.command.key })), options);
  const latest = (/** @type {Recorded} */ step) => lookups.find((one) => one.reply?.seq === step.reply.seq) ?? step;
  return {
    command, reply, state, remaining,
    legs: await legsOf(session, { command, reply }, options),
    steps: await Promise.all(steps.map((step) => readStory(session, latest(step), options))),
  };
}

/**
 * @param {Session} session
 * @param {Story} story
 * @param {Options} options
 * @returns {Promise<Map<string, Unit>>} The assets of its accounts, as far as the token may read them.
 */
export async function readUnits({ ledger, rights }, story, options) {
  if (!rights.mayRead("balance")) return new Map();
  const legs = [story, ...story.steps].flatMap((one) => one.legs ?? []);
  const names = [...new Set([...legs.map(accountOf), ...legs.map((leg) => leg.to)])].filter((name) => name !== OUTSIDE);
  const replies = await ledger.readAll(names.slice(0, MOST_UNITS).map((account) => ({ op: "balance", account })), options);
  return new Map(replies.flatMap((reply) => reply.accounts ?? []).map((state) => [state.account, state]));
}

/**
 * Finds the captures, releases, adjustments and refunds of a command. The ledger has no read that lists them, so this
 * searches the latest entries of the account that paid.
 * @param {Session} session
 * @param {Story} story
 * @param {Options} options
 * @returns {Promise<Sequels>}
 */
export async function readSequels({ ledger, rights }, { command, reply, legs }, options) {
  if (!legs || !rights.mayRead("statement")) return { found: [], complete: false };
  const account = accountOf(legs.find((leg) => BigInt(leg.amount) > 0) ?? legs[0]);
  const [page] = await ledger.readAll([{ op: "statement", account, since: reply.time, limit: SEARCHED_LINES }], options);
  const later = (page.lines ?? []).filter((line) => REFERRING_OPS.includes(line.op) && BigInt(line.seq) > BigInt(reply.seq ?? 0));
  const keys = new Set(later.reverse().flatMap((line) => line.key ?? []));
  const lookups = await ledger.readAll([...keys].map((key) => ({ op: "lookup", key })), options);

  // A step without a key goes by that of its group.
  const entries = lookups.filter((one) => one.reply?.status === "ok").flatMap(/** @returns {Recorded[]} */ (one) =>
    one.command.commands?.flatMap((step, i) =>
      (step.key ? [] : [{ command: { ...step, key: one.command.key }, reply: one.reply.replies?.[i] ?? one.reply }])) ?? [one]);
  return {
    found: entries.filter((one) => originalOf(one.command) === command.key).map((one) => ({ ...one, legs, steps: [] })),
    complete: page.status === "ok" && page.next === undefined && later.every((line) => line.key) && lookups.every((one) => one.status === "ok"),
  };
}
