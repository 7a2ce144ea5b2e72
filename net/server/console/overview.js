// The view of the whole ledger: its node, size and storage, its load, and its busiest accounts.

import { facts, find, link, update } from "./dom.js";
import { bytes, dateTime, duration, grouped, timeOfDay } from "./format.js";
import { LiveTable } from "./live_table.js";
import { plot } from "./plot.js";
import { rateLimitsCard } from "./rate_limits.js";

/**
 * @param {Status} status
 * @returns {Record<string, Record<string, Content>>} The facts for each list, by its id.
 */
function factsOf(status) {
  const clustered = status.role !== "single";
  const node = {
    Role: clustered ? status.role : "single node",
    "This node": status.address,
    Leader: status.role === "standby" && (status.leader || "none"),
    Behind: status.role === "standby" && !status.scoped && `${grouped(status.lag_entries)} entries`,
    "Log in etcd": clustered && !status.scoped && bytes(status.log_bytes),
    "Up for": duration(status.uptime_seconds),
    "Ledger time": dateTime(status.time),
  };
  if (status.scoped) return { node };
  return {
    node,
    size: {
      Entries: grouped(status.last_seq),
      Accounts: grouped(status.accounts),
      "Open holds": grouped(status.open_holds),
      Connections: grouped(status.connections),
    },
    storage: {
      Disk: `${bytes(status.disk_used_bytes)} used, ${bytes(status.disk_free_bytes)} free`,
      Memory: `${bytes(status.memory_used_bytes)} used, ${bytes(status.memory_free_bytes)} free`,
      History: status.base_seq === 0 ? "all on this node" : `from entry ${grouped(status.base_seq + 1)}`,
      Archive: status.has_archive ? `to entry ${grouped(status.archived_seq)}, ${grouped(status.archive_lag_seconds)} s behind` : "none",
    },
  };
}

/**
 * @param {HTMLElement} view
 * @param {Second[]} history
 * @returns {void}
 */
function plotHistory(view, history) {
  const last = history.at(-1);
  /** @type {[string, string]} */
  const ends = last ? [timeOfDay(history[0].time), timeOfDay(last.time)] : ["", ""];
  const series = (/** @type {string} */ name, /** @type {(second: Second) => number} */ of) => ({
    label: last ? `${name} ${of(last).toLocaleString("en")}` : name,
    values: history.map(of),
  });
  plot(find(view, "#rate-plot"), [
    series("ok", (second) => second.ok),
    series("refused", (second) => second.refused),
    series("turned away", (second) => second.shed),
  ], ends);
  plot(find(view, "#latency-plot"), [
    series("p50", (second) => second.p50_us / 1000),
    series("p99", (second) => second.p99_us / 1000),
  ], ends);
}

/**
 * @param {Session} session
 * @returns {{show: () => void, update: (status: Status) => void}}
 */
export function overview(session) {
  const view = find(session.root, "#overview");
  if (!session.rights.seesAllAccounts) view.querySelectorAll(".whole-ledger").forEach((card) => card.remove());
  const refreshLimits = rateLimitsCard(session);
  /** @type {LiveTable<number>} */
  const hottest = new LiveTable(find(view, "#hottest"), {
    titles: ["Account", ">A second"],
    empty: "No account has had a command lately.",
    makeCells: (name) => [link(session, "accounts", name), ""],
    showValue: (rate) => rate?.toLocaleString("en", { maximumSignificantDigits: 3 }) ?? "–",
  });

  return {
    show: refreshLimits,
    update(status) {
      for (const [id, values] of Object.entries(factsOf(status))) update(find(view, `#${id}`), facts(values));
      hottest.show(new Map(status.recent.hottest.map(({ account, commands }) => [account, (commands * 1000) / status.recent.ms])));
      if (!status.scoped) plotHistory(view, status.history);
      if (!view.hidden) refreshLimits();
    },
  };
}
