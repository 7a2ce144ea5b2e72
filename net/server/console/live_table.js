// A table that changes while someone uses it. A row keeps its elements, so it loses no click and no focus, and the
// row under the pointer keeps its position.

import { element, fill, table, tableRow, update } from "./dom.js";

/** @template Value */
export class LiveTable {
  #table;
  #body;
  #empty;
  #makeCells;
  #showValue;
  #titles;
  /** @type {Map<string, HTMLElement>} In the order of the page. */
  #rows = new Map();
  /** @type {Map<string, Value>} */
  #values = new Map();
  /** @type {Element | null} */
  #pointed = null;

  /**
   * @param {HTMLElement} place
   * @param {object} shape
   * @param {string[]} shape.titles The second column is that of the value.
   * @param {string} shape.empty What stands in place of a table without rows.
   * @param {(name: string) => Content[]} shape.makeCells
   * @param {(value: Value | undefined) => string} shape.showValue A row has no value if it stays only because it is in use.
   */
  constructor(place, { titles, empty, makeCells, showValue }) {
    this.#titles = titles;
    this.#makeCells = makeCells;
    this.#showValue = showValue;
    this.#table = Object.assign(table(titles, []), { className: "compact", hidden: true });
    this.#body = this.#table.children[1];
    this.#empty = element("p.empty", empty);
    fill(place, this.#table, this.#empty);
    this.#table.onpointerover = (event) => { this.#pointed = /** @type {Element} */ (event.target).closest("tbody tr"); };
    this.#table.onpointerleave = () => { this.#pointed = null; };
  }

  /** @param {string} name */
  valueOf(name) { return this.#values.get(name); }

  /** @param {Map<string, Value>} values In the order wanted. */
  show(values) {
    this.#values = values;
    const old = [...this.#rows];
    const pinned = old.slice(0, old.findIndex(([, row]) => row === this.#pointed) + 1);
    const focused = old.filter(([, row]) => row.contains(document.activeElement));
    const names = new Set([...pinned, ...values, ...focused].map(([name]) => name));
    for (const [name, row] of old) if (!names.has(name)) row.remove();
    this.#rows = new Map([...names].map((name) => [name, this.#rows.get(name) ?? tableRow(this.#titles, this.#makeCells(name))]));

    // Moving a row would take its focus, so the rows before that one are moved around it.
    let next = this.#body.firstElementChild;
    for (const [name, row] of this.#rows) {
      if (row === next || row === focused[0]?.[1]) next = row.nextElementSibling;
      else this.#body.insertBefore(row, next);
      update(row.children[1], [new Text(this.#showValue(values.get(name)))]);
      row.classList.toggle("gone", !values.has(name));
    }
    this.#table.hidden = names.size === 0;
    this.#empty.hidden = names.size > 0;
  }
}
