// Runs the requests of one part of the page, so that only the latest may change it.

import { fill } from "./dom.js";

export class Task {
  #output;
  /** @type {AbortController | undefined} */
  #current;

  /** @param {HTMLElement} output Where the task says how it went. */
  constructor(output) { this.#output = output; }

  get running() { return this.#current !== undefined; }

  cancel() {
    this.#current?.abort();
    this.#finish("", "");
  }

  /**
   * Cancels what is under way, and shows what `action` returns or why it failed.
   * @param {(options: {signal: AbortSignal}) => Promise<Content | void>} action It must pass `options` to each request.
   * @returns {Promise<void>}
   */
  async run(action) {
    this.cancel();
    const { signal } = this.#current = new AbortController();
    this.#output.className = "busy";
    try {
      const said = await action({ signal });
      if (!signal.aborted) this.#finish(said ?? "", "");
    } catch (error) {
      if (!signal.aborted) this.#finish(error instanceof Error ? error.message : String(error), "failed");
    }
  }

  /**
   * @param {Content} said
   * @param {string} className
   */
  #finish(said, className) {
    this.#current = undefined;
    fill(this.#output, said);
    this.#output.className = className;
  }
}
