// What the token may do, so that the page offers nothing else. The daemon is what enforces it.

import { OUTSIDE, dateTime } from "./format.js";

export class Rights {
  #token;
  #controlOps;

  /** @param {OwnToken} own */
  constructor({ token, control_ops: controlOps }) {
    this.#token = token;
    this.#controlOps = controlOps;
  }

  /** @param {string} op */
  mayControl(op) { return this.#controlOps.includes(op); }

  /** @param {string} op */
  mayRead(op) { return this.#hasOp("reads", op); }

  /** @param {View} view */
  mayView(view) {
    if (view === "overview") return this.mayControl("status");
    return view === "keys" ? this.mayRead("lookup") : this.mayRead("balance");
  }

  get mayFreeze() { return this.#token.role === "admin" && this.#hasOp("freeze", "configure"); }

  /** @param {Leg[]} legs Those of the original, which a refund reverses. */
  mayRefund(legs) {
    const { role, from, to } = this.#token;
    const within = (/** @type {string[] | undefined} */ prefixes, /** @type {string} */ name) =>
      prefixes?.some((prefix) => (name === OUTSIDE ? name === prefix : name.startsWith(prefix))) ?? true;
    return role !== "read" && this.#hasOp("refund") && legs.every((leg) => within(from, leg.to) && within(to, leg.from));
  }

  get seesAllAccounts() { return !this.#token.accounts; }

  /**
   * Makes an idempotency key within the token's scope.
   * @param {string} purpose
   */
  newKey(purpose) {
    // `crypto.randomUUID` is missing from a page that was served without TLS.
    const random = Array.from(crypto.getRandomValues(new Uint8Array(10)), (byte) => byte.toString(16).padStart(2, "0")).join("");
    return `${this.#token.keys?.[0] ?? ""}console-${purpose}-${random}`;
  }

  get holder() { return `${this.#token.name} (${this.#token.role})`; }

  /** How the token is narrowed, or "". */
  get scope() {
    const token = this.#token;
    const parts = /** @type {const} */ (["ops", "from", "to", "accounts", "keys"])
      .flatMap((name) => (token[name] ? [`${name} ${token[name].join(", ")}`] : []));
    if (token.expires_at) parts.push(`expires ${dateTime(token.expires_at)} UTC`);
    return parts.join(" · ");
  }

  /** @param {string[]} names Any one of them is enough. */
  #hasOp(...names) { return this.#token.ops?.some((op) => names.includes(op)) ?? true; }
}
