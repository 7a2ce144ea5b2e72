// Switches between the views, and makes Back, Forward and Reload work.
//
// A browser keeps its history after someone signs out, so that holds only an id for each place. The names of accounts
// and keys stay in the tab's storage, until `forgetPlaces`.

import { find } from "./dom.js";

const PLACE_ITEM = "hotledger-place-";
const VIEWS = /** @type {const} */ (["overview", "accounts", "keys"]);

/** @returns {void} */
export function forgetPlaces() {
  for (const item of Object.keys(sessionStorage)) if (item.startsWith(PLACE_ITEM)) sessionStorage.removeItem(item);
}

/**
 * Shows the place that the tab was at, or else the first view that the token may use.
 * @param {Session} session
 * @param {Record<View, (place: Place) => void>} views
 * @returns {(place: Place) => void} Goes to a place.
 */
export function navigate({ root, rights, ledger }, views) {
  const usable = VIEWS.filter((view) => rights.mayView(view));
  const tab = (/** @type {View} */ view) => find(root, `nav [data-view=${view}]`);
  /** @type {Partial<Record<View, Place>>} */
  const latest = {};

  /** @param {Place} place */
  function show(place) {
    latest[place.view] = place;
    for (const view of VIEWS) {
      find(root, `#${view}`).hidden = view !== place.view;
      tab(view).ariaCurrent = view === place.view ? "page" : null;
    }
    views[place.view](place);
  }

  /** @param {Place} place */
  function go(place) {
    const text = JSON.stringify(place);
    if (text !== sessionStorage.getItem(PLACE_ITEM + history.state)) {
      const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
      sessionStorage.setItem(PLACE_ITEM + id, text);
      history.pushState(id, "");
    }
    show(place);
    scrollTo(0, 0);
    // The link that was clicked has gone, and with it the keyboard's place.
    if (place.name !== undefined) find(root, `#${place.view}`).focus({ preventScroll: true });
  }

  function showStored() {
    const stored = sessionStorage.getItem(PLACE_ITEM + history.state);
    root.querySelectorAll("dialog").forEach((dialog) => dialog.close());
    if (usable.length > 0) show(stored === null ? { view: usable[0] } : JSON.parse(stored));
  }

  for (const view of VIEWS) {
    tab(view).hidden = !usable.includes(view);
    tab(view).onclick = () => go(latest[view] ?? { view });
  }
  find(root, "#no-views").hidden = usable.length > 0;
  addEventListener("popstate", showStored, { signal: ledger.signal });
  showStored();
  return go;
}
