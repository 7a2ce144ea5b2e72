// Builds the page's elements. Whatever comes from the ledger reaches the page as text nodes, never as markup.

import { OUTSIDE } from "./format.js";

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement}
 */
export const find = (parent, selector) => /** @type {HTMLElement} */ (parent.querySelector(selector));

/**
 * @param {ParentNode} parent
 * @param {string} name
 * @returns {HTMLInputElement}
 */
export const field = (parent, name) => /** @type {HTMLInputElement} */ (find(parent, `[name=${name}]`));

/**
 * @param {string} id That of a template with one element.
 * @returns {HTMLElement}
 */
export const fromTemplate = (id) => /** @type {HTMLElement} */ (
  document.importNode(/** @type {HTMLTemplateElement} */ (find(document, `#${id}`)).content, true).firstElementChild);

/**
 * Replaces the children of `parent`, and leaves out the contents that are false, missing or empty.
 * @param {Element} parent
 * @param {Content[]} contents
 * @returns {void}
 */
export function fill(parent, ...contents) {
  parent.replaceChildren(...contents.flatMap((one) => (one ? [one] : [])));
}

/**
 * @param {string} kind A tag and its classes, such as "p.note".
 * @param {Content[]} contents
 * @returns {HTMLElement}
 */
export function element(kind, ...contents) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  fill(made, ...contents);
  return made;
}

/**
 * Like `fill`, but it keeps the children that look the same. Then a selection survives, and a screen reader stays quiet.
 * @param {Element} parent
 * @param {Node[]} nodes
 * @returns {void}
 */
export function update(parent, nodes) {
  const old = [...parent.childNodes];
  nodes.forEach((node, i) => {
    if (i >= old.length) parent.append(node);
    else if (!old[i].isEqualNode(node)) old[i].replaceWith(node);
  });
  old.slice(nodes.length).forEach((node) => node.remove());
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {string} [style] A class.
 * @returns {HTMLElement}
 */
export const button = (text, action, style = "plain") =>
  Object.assign(element(`button.${style}`, text), { type: "button", onclick: action });

/**
 * The name of an account or a key, which leads to its view if the token may use that.
 * @param {Session} session
 * @param {"accounts" | "keys"} view
 * @param {string} name
 * @param {Whole} [seq] The entry that mentions the key. Under a retention, a later one may use it again.
 * @returns {HTMLElement}
 */
export const link = (session, view, name, seq) =>
  (session.rights.mayView(view) && (view === "keys" || name !== OUTSIDE) ?
    button(name, () => session.go({ view, name, seenAt: seq?.toString() }), "link.name") : element("span.name", name));

/**
 * @param {Content[]} items
 * @param {string} separator
 * @returns {Content[]}
 */
export const joined = (items, separator) => items.filter(Boolean).flatMap((item, i) => (i === 0 ? [item] : [separator, item]));

/**
 * A title that starts with ">" heads a column of numbers. On a phone, a row's numbers stand beside its other cells,
 * each with its title.
 * @param {string[]} titles
 * @param {Content[]} cells
 * @param {"td" | "th"} [tag]
 * @returns {HTMLElement}
 */
export function tableRow(titles, cells, tag = "td") {
  return element("tr", ...cells.map((content, column) => {
    const cell = element(titles[column].startsWith(">") ? `${tag}.number` : tag, content);
    cell.dataset.title = titles[column].replace(">", "");
    return cell;
  }));
}

/**
 * @param {string[]} titles
 * @param {(Content[] | HTMLElement)[]} rows
 * @returns {HTMLElement}
 */
export const table = (titles, rows) => element("table",
  element("thead", tableRow(titles, titles.map((title) => title.replace(">", "")), "th")),
  element("tbody", ...rows.map((row) => (Array.isArray(row) ? tableRow(titles, row) : row))));

/**
 * A list of labels and values, without those whose value is false, missing or empty.
 * @param {Record<string, Content>} values
 * @returns {HTMLElement[]}
 */
export const facts = (values) => Object.entries(values).filter(([, value]) => value)
  .map(([label, value]) => element("div", element("dt", label), element("dd", value)));

/**
 * @param {"good" | "warning" | "bad" | "neutral"} tone
 * @param {string} title
 * @param {Content[]} details
 * @returns {HTMLElement}
 */
export const notice = (tone, title, ...details) => element(`p.notice.${tone}`, element("strong", title), " ", ...details);

/**
 * @param {HTMLElement} form
 * @param {() => void} action
 * @returns {void}
 */
export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

/**
 * The first click on a button may put another one under the pointer, and the first Enter may move the focus to one.
 * So no button takes the second click of a double click, and nothing takes an Enter that is held down.
 * @returns {void}
 */
export function ignoreRepeats() {
  addEventListener("click", (event) => {
    if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  }, { capture: true });
}
