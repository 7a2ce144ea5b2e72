// Sends requests to the daemon under one token.

import { sentence } from "./format.js";

/** The status of a request to which the daemon's answer never came. */
export const NO_ANSWER = "no_answer";

const READ_RETRY_MS = 5000;

/** @typedef {{signal?: AbortSignal, timeoutMs?: number}} Options */

/**
 * Says why a request failed, to someone who uses the console and not the API.
 * @param {Pick<Reply, "status" | "message" | "leader">} reply
 * @returns {string}
 */
function explain({ status, message = status, leader }) {
  switch (status) {
    case NO_ANSWER: return "The ledger did not answer. It may be down, or your connection may be.";
    case "unknown_account": return "No account has this name.";
    case "unauthorized": return `Your token does not allow this: ${message}.`;
    case "rate_limited": return `${sentence(message)} Try again in a moment.`;
    case "not_leader":
      return `This node is a standby. ${leader ? `Open the console of the leader, which is the node ${leader}.` : "The cluster has no leader at the moment."}`;
    default: return sentence(message);
  }
}

export class Failure extends Error {
  /** @param {Pick<Reply, "status" | "message" | "leader">} reply */
  constructor(reply) {
    super(explain(reply));
    this.status = reply.status;
  }
}

/**
 * @template {{status: string}} Answer
 * @param {Answer} reply
 * @returns {Answer}
 */
export function expectOk(reply) {
  if (reply.status !== "ok") throw new Failure(reply);
  return reply;
}

/**
 * @param {string} text
 * @returns {any} Numbers that a double can't hold come back as strings.
 */
function parseJson(text) {
  const stringOrLongNumber = /"(?:[^"\\]|\\.)*"|-?\d{16,}/g;
  return JSON.parse(text.replace(stringOrLongNumber, (one) => (one[0] === '"' ? one : `"${one}"`)));
}

export class Ledger {
  #authorization;
  #onRejected;
  #closed = new AbortController();

  /**
   * @param {string} token
   * @param {() => void} onRejected Called if the daemon does not accept the token.
   */
  constructor(token, onRejected) {
    // A header's value is bytes, and `fetch` throws on any character above 255.
    this.#authorization = `Bearer ${Array.from(new TextEncoder().encode(token), (byte) => String.fromCharCode(byte)).join("")}`;
    this.#onRejected = onRejected;
  }

  /** Aborted by `close`. */
  get signal() { return this.#closed.signal; }

  /** Drops every request under way, and refuses new ones. */
  close() { this.#closed.abort(); }

  /**
   * Runs reads in order, and waits a while for those that meet a rate limit.
   * @param {Command[]} commands
   * @param {Options} [options]
   * @returns {Promise<Reply[]>} Any of them may have failed.
   */
  async readAll(commands, options) {
    const deadline = performance.now() + READ_RETRY_MS;
    /** @type {Reply[]} */
    const replies = [];
    while (replies.length < commands.length) {
      /** @type {Reply[] | Reply} */
      const answer = await this.#post("commands", commands.slice(replies.length), options);
      if (!Array.isArray(answer)) throw new Failure(answer);
      const limited = performance.now() < deadline ? answer.findIndex((reply) => reply.retry_after_ms) : -1;
      replies.push(...(limited < 0 ? answer : answer.slice(0, limited)));
      // The hint is for the account's own rate. The token's reserve fills up sooner than that.
      if (limited >= 0) await new Promise((resume) => setTimeout(resume, 150));
    }
    return replies;
  }

  /**
   * Throws unless the reply is `ok`.
   * @param {Command} command
   * @param {Options} [options]
   * @returns {Promise<Reply>}
   */
  async read(command, options) {
    return expectOk((await this.readAll([command], options))[0]);
  }

  /**
   * Sends a write once.
   * @param {Command} command
   * @returns {Promise<Reply>} It may be a refusal.
   */
  write(command) { return this.#post("commands", command); }

  /**
   * Throws unless the answer is `ok`.
   * @template Answer
   * @param {{op: string, [field: string]: unknown}} request
   * @param {Options} [options]
   * @returns {Promise<Answer>}
   */
  async control(request, options) { return expectOk(await this.#post("control", request, options)); }

  /**
   * Never returns once its signal is aborted, so a caller can't act on an answer that nobody waits for.
   * @param {"commands" | "control"} endpoint
   * @param {object} request
   * @param {Options} [options]
   * @returns {Promise<any>}
   */
  async #post(endpoint, request, { signal = this.signal, timeoutMs = 10_000 } = {}) {
    let response, answer;
    try {
      response = await fetch(`v1/${endpoint}`, {
        method: "POST",
        headers: { Authorization: this.#authorization, "Hotledger-Reserve": "true" },
        body: JSON.stringify(request),
        signal: AbortSignal.any([this.signal, signal, AbortSignal.timeout(timeoutMs)]),
      });
      answer = parseJson(await response.text());
    } catch {
      // The connection failed, the time ran out, or a proxy answered with a page of its own.
    }
    this.signal.throwIfAborted();
    signal.throwIfAborted();
    if (!Array.isArray(answer) && typeof answer?.status !== "string") throw new Failure({ status: NO_ANSWER });
    if (response?.status === 401) this.#onRejected();
    return answer;
  }
}
