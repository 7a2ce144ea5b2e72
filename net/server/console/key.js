// The view of idempotency keys: looks one up, and shows what became of it.

import { button, element, facts, field, fill, find, link, notice, onSubmit, table } from "./dom.js";
import { dateTime, money, spellings, tagList, timeOfDay, total } from "./format.js";
import { expectOk } from "./ledger.js";
import { refundButton } from "./refund.js";
import { originalOf, readSequels, readStory, readUnits, unitOfLeg } from "./story.js";
import { Task } from "./task.js";
import { lapseNotices, legsTable, returnedOf, verdictOf } from "./verdict.js";

/** @typedef {import("./ledger.js").Options} Options */

/**
 * @param {string} key
 * @param {Content[]} actions
 * @returns {HTMLElement}
 */
const heading = (key, ...actions) => element("div.heading", element("h2.name", key),
  element("div.actions", element("span.note", `As of ${timeOfDay()}`), ...actions));

/**
 * @param {Session} session
 * @param {Story} story
 * @param {Map<string, Unit>} units
 * @param {Sequels} sequels
 * @returns {Content[]}
 */
function detailsOf(session, story, units, sequels) {
  const { command, reply } = story;
  const original = originalOf(command);
  return [
    verdictOf(session, story, units, sequels),
    ...legsTable(session, story, units),
    ...story.steps.map((step, i) => element("section.step",
      element("h3", `Step ${(reply.step ?? i) + 1}: ${step.command.op} `, reply.status === "ok" && step.command.key && link(session, "keys", step.command.key, step.reply.seq)),
      reply.status === "ok" && verdictOf(session, step, units), ...legsTable(session, step, units))),
    element("dl.facts", ...facts({
      Command: command.force ? `${command.op}, forced` : command.op,
      "Refers to": original !== undefined && link(session, "keys", original, reply.seq),
      Recorded: `${dateTime(reply.time)} UTC, as entry ${reply.seq}`,
      Happened: command.happened_at && `${dateTime(command.happened_at)} UTC`,
      Memo: command.memo && element("span.name", command.memo),
      Tags: command.tags && element("span.name", tagList(command.tags)),
    })),
  ];
}

/**
 * @param {Session} session
 * @param {Sequels} sequels
 * @param {Map<string, Unit>} units
 * @returns {Content[]}
 */
function sequelsOf(session, { found, complete }, units) {
  const amounts = (/** @type {Story} */ story, /** @type {(Whole | bigint)[] | undefined} */ values) =>
    element("span", ...(values ?? []).map((value, i, all) => (all.length === 1 || BigInt(value) > 0) &&
      element("div", money(value, unitOfLeg(story.legs?.[i], units)))));
  const refundable = found.some(returnedOf);
  const titles = ["Entry", "Time", ">Amount", ...(refundable ? [">Refunded"] : [])];
  return found.length === 0 && complete ? [] : [
    element("h3", "What followed"),
    found.length > 0 && table(titles, found.map((one) => [
      element("span", element("b", one.command.op), " ", link(session, "keys", one.command.key ?? ""), element("small.name", one.command.memo)),
      element("time", dateTime(one.reply.time)), amounts(one, one.reply.amounts), ...(refundable ? [amounts(one, returnedOf(one))] : []),
    ])),
    ...found.flatMap((one) => lapseNotices(session, one.reply, units)),
    !complete && element("p.note", "Some captures or refunds may be missing here, because only the latest entries that your token may see were searched."),
  ];
}

/**
 * @param {Session} session
 * @returns {(place: Place) => void}
 */
export function keysView(session) {
  const form = find(session.root, "#lookup");
  const card = find(session.root, "#recorded");
  const task = new Task(find(form, "output"));
  /** @type {string[]} The spellings of the key that is asked for. */
  let wanted = [];
  /** @type {Place["seenAt"]} */
  let seenAt;

  /**
   * @param {Options} options
   * @returns {Promise<Content>}
   */
  async function read(options) {
    const keys = wanted;
    const replies = await session.ledger.readAll(keys.map((key) => ({ op: "lookup", key })), options);
    const hits = replies.filter((reply) => reply.status === "ok");
    if (hits.length === 0) {
      // The text as it was pasted may be no valid key, or be outside the token's scope, only because of its spaces.
      const failed = replies.find(({ status }, i) => status !== "not_found" && (i === keys.length - 1 || !["invalid", "unauthorized"].includes(status)));
      if (failed) expectOk(failed);
      fill(card, heading(keys[keys.length - 1], button("Refresh", refresh)), notice("neutral", "Nothing is recorded under this key.",
        "Check its spelling and capitals. A request that never arrived, was malformed or met a rate limit leaves no record. " +
        "Nor does one so old that the ledger's retention has let it go, so for an old order check the account's statement too."));
      return "";
    }

    const [{ command, reply, state, remaining }] = hits;
    const key = command.key ?? "";
    if (seenAt !== undefined && BigInt(reply.seq ?? 0) > BigInt(seenAt)) {
      fill(card, heading(key), notice("warning", "This key has been used again.",
        `It now stands for entry ${reply.seq}, which is not what entry ${seenAt} meant by it. To see the newer one, open `,
        link(session, "keys", key), "."));
      return "";
    }
    const story = await readStory(session, hits[0], options);
    const units = await readUnits(session, story, options);
    const followed = state !== undefined || total(returnedOf(story) ?? []) > 0n;
    const sequels = followed ? await readSequels(session, story, options) : { found: [], complete: true };
    fill(card, heading(key, refundButton(session, story, units, refresh), button("Refresh", refresh)),
      ...detailsOf(session, story, units, sequels), ...sequelsOf(session, sequels, units),
      element("details", element("summary", "The record, with amounts in minor units"),
        element("pre", JSON.stringify({ command, reply, state, remaining }, null, 2))));
    if (hits.length === 1) return key !== keys[0] && "The spaces around the key were ignored.";
    return element("span.failed", "This key has spaces around it. Without them it is another key, which is recorded too: ",
      link(session, "keys", keys[1]));
  }

  function refresh() {
    if (wanted.length > 0) task.run(read);
  }

  onSubmit(form, () => session.go({ view: "keys", typed: field(form, "key").value }));
  return (place) => {
    const { name, typed } = place;
    seenAt = place.seenAt;
    field(form, "key").value = name ?? typed ?? "";
    wanted = name !== undefined ? [name] : typed !== undefined ? spellings(typed) : [];
    task.cancel();
    fill(card);
    refresh();
    if (wanted.length === 0) field(form, "key").focus();
  };
}
