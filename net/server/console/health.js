// Asks the daemon each second how it is, and puts what is wrong at the top of every view.

import { find, notice, update } from "./dom.js";
import { bytes, dateTime, duration, sentence, timeOfDay } from "./format.js";
import { Failure, NO_ANSWER } from "./ledger.js";

const POLL_MS = 1000;
const POLL_TIMEOUT_MS = 4000;
const SOON_S = 86_400;
const LONG_ARCHIVE_LAG_S = 60;

/**
 * @param {Status} status
 * @returns {HTMLElement | false}
 */
function clockNotice({ time, test_clock: testClock, clock_skew_seconds: skew }) {
  if (testClock) {
    return notice("neutral", "This ledger has a test clock.", `Its time is ${dateTime(time)} UTC, and only "hotledger advance-clock" moves it.`);
  }
  const remedy = skew > 0 ? 'it is right, run "hotledger set-clock now"' :
    'another source shows that it is right, run "hotledger set-clock TIME --rewind" with the time from that source';
  return skew !== 0 && notice("warning",
    `The daemon's wall clock is ${duration(Math.abs(skew))} ${skew > 0 ? "ahead of" : "behind"} the ledger's time.`,
    `Correct that machine's clock, or if ${remedy}.`);
}

/**
 * @param {Status} status
 * @returns {HTMLElement | false}
 */
function refusalNotice(status) {
  // An idle ledger sets `writes_refused` only with its next command, so this also applies the daemon's own thresholds.
  const cause = status.disk_free_bytes < 2 ** 28 + 128 * status.accounts ? `The disk is full, with ${bytes(status.disk_free_bytes)} left.` :
    status.memory_free_bytes < status.memory_reserved_bytes ? `Memory is full, with ${bytes(status.memory_free_bytes)} left.` :
      status.etcd_out_of_space ? "The cluster's etcd is full." : "";
  return Boolean(cause || status.writes_refused) && notice("bad", cause || "The ledger can't write.",
    "New writes are refused, and reads still work. ", cause ? "Writes resume by themselves once there is room." : "The daemon's log says why.");
}

/**
 * @param {string} what
 * @param {number | null} seconds
 * @returns {HTMLElement | false}
 */
const forecastNotice = (what, seconds) => typeof seconds === "number" && seconds > 0 && seconds < SOON_S &&
  notice("warning", `${what} is filling up.`, `At the recent rate, writes stop in about ${duration(seconds)}.`);

/**
 * @param {Status} status
 * @returns {HTMLElement[]}
 */
function notices(status) {
  return [
    refusalNotice(status),
    status.role === "standby" && notice("warning", "This node is a standby.", "To see accounts and keys, or to change anything, ",
      status.leader ? `open the console of the leader, which is the node ${status.leader}.` : "wait until the cluster has a leader."),
    status.problem && notice("bad", "The cluster has a problem.", sentence(status.problem)),
    status.archive_problem ? notice("bad", "The archive is failing.", sentence(status.archive_problem)) :
      status.archive_lag_seconds > LONG_ARCHIVE_LAG_S && notice("warning", `The archive is ${duration(status.archive_lag_seconds)} behind.`),
    status.etcd_compaction_overdue === 1 && notice("warning", "Nothing compacts etcd.", "It will fill up, and writes will then stop."),
    forecastNotice("The disk", status.disk_full_in_seconds),
    forecastNotice("Memory", status.memory_full_in_seconds),
    clockNotice(status),
  ].flatMap((one) => (one ? [one] : []));
}

/**
 * Polls until the session ends.
 * @param {Session} session
 * @param {(status: Status) => void} onStatus
 * @returns {void}
 */
export function watchHealth({ root, ledger, rights }, onStatus) {
  // Any token may ask about itself, which is enough to notice an outage or a revocation.
  const op = rights.mayControl("status") ? "status" : "token";
  let lastAnswer = timeOfDay();
  let asking = false;

  /**
   * @param {boolean} live
   * @param {HTMLElement[]} shown
   */
  function show(live, shown) {
    root.classList.toggle("stale", !live);
    update(find(root, "#liveness"), [new Text(live ? "Live" : "No answer")]);
    update(find(root, "#notices"), shown);
  }

  async function poll() {
    if (asking || document.hidden) return;
    asking = true;
    try {
      /** @type {Status} */
      const answer = await ledger.control({ op }, { timeoutMs: POLL_TIMEOUT_MS });
      lastAnswer = timeOfDay();
      show(true, op === "status" ? notices(answer) : []);
      if (op === "status") onStatus(answer);
    } catch (error) {
      if (ledger.signal.aborted) return;
      if (!(error instanceof Failure)) throw error;
      show(false, [notice("bad", `The ledger has not answered since ${lastAnswer}.`, error.status !== NO_ANSWER && `${error.message} `,
        "What you see below is from before then. The page keeps trying.")]);
    } finally {
      asking = false;
    }
  }

  const timer = setInterval(poll, POLL_MS);
  ledger.signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", poll, { signal: ledger.signal });
  poll();
}
