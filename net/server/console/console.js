// The console. Whatever comes from the ledger reaches the page as text nodes, never as markup.

import { plot } from "./plot.js";

/**
 * A whole number. One that a double can't hold is kept as its digits.
 * @typedef {number | string} Whole
 * @typedef {{seq: Whole, time: string, op: string, key?: string, change: Whole, balance: Whole,
 *     by?: string, memo?: string, tags?: Record<string, string>}} Line
 * @typedef {{key: string, remaining: Whole, held: Whole, priority: number, expires_at?: string}} Grant
 * @typedef {{time: string, ok: number, refused: number, shed: number, p50_us: number, p99_us: number}} Second
 * @typedef {{rate: Whole, account_rate: Whole, in_flight: Whole, accounts: Record<string, Whole>}} FlowRules
 * @typedef {{ms: number, hottest: {account: string, commands: number}[]}} Recent
 * @typedef {{role: string, problem: string, last_seq: Whole, accounts: Whole, connections: Whole,
 *     time: string, test_clock: number, clock_skew_seconds: number,
 *     archive_problem: string, disk_free_bytes: number, recent: Recent, history: Second[], scoped?: boolean}} Status
 * @typedef {{name: string, role: string, expires_at?: string} &
 *     Partial<Record<"ops" | "from" | "to" | "accounts" | "keys", string[]>>} Token
 */

const TOKEN_ITEM = "hotledger-token";

/**
 * @param {string} selector
 * @returns {HTMLElement}
 */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * @param {string} form
 * @param {string} name
 * @returns {HTMLInputElement}
 */
const input = (form, name) => /** @type {HTMLInputElement} */ (find(`${form} [name=${name}]`));

/**
 * @param {Whole} number
 * @returns {string}
 */
const grouped = (number) => (number === "none" ? number : BigInt(number).toLocaleString("en"));

/**
 * Writes minor units with `scale` decimals.
 * @param {Whole} units
 * @param {number} scale
 * @returns {string}
 */
function decimal(units, scale) {
  if (units === "none" || scale === 0) return grouped(units);
  const digits = String(units).replace("-", "").padStart(scale + 1, "0");
  return `${BigInt(units) < 0 ? "-" : ""}${grouped(digits.slice(0, -scale))}.${digits.slice(-scale)}`;
}

/**
 * Throws unless the answer is `ok`.
 * @template Answer
 * @param {"commands" | "control"} endpoint
 * @param {object} request
 * @returns {Promise<Answer>}
 */
async function post(endpoint, request) {
  const response = await fetch(`v1/${endpoint}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_ITEM)}` },
    body: JSON.stringify(request),
    signal: AbortSignal.timeout(10_000),
  });
  const stringOrLongNumber = /"(?:[^"\\]|\\.)*"|-?\d{16,}/g;
  const text = await response.text();
  const answer = JSON.parse(text.replace(stringOrLongNumber, (one) => (one[0] === '"' ? one : `"${one}"`)));
  if (response.status === 401) signOut();
  if (!response.ok) throw new Error(`${answer.status}: ${answer.message}`);
  return answer;
}

/**
 * A title that starts with ">" sets its column to the right.
 * @param {string} selector
 * @param {string[]} titles
 * @param {(string | Node)[][]} rows
 * @returns {void}
 */
function showTable(selector, titles, rows) {
  const table = document.createElement("table");
  [titles.map((title) => title.replace(">", "")), ...rows].forEach((cells, line) => {
    const row = table.insertRow();
    cells.forEach((content, column) => {
      const cell = row.appendChild(document.createElement(line === 0 ? "th" : "td"));
      cell.append(content);
      cell.classList.toggle("number", titles[column].startsWith(">"));
    });
  });
  find(selector).replaceChildren(...(rows.length > 0 ? [table] : []));
}

/**
 * A button that fills in a form and submits it.
 * @param {string} text
 * @param {string} form
 * @param {Record<string, string>} values
 * @returns {HTMLElement}
 */
function shortcut(text, form, values) {
  const button = Object.assign(document.createElement("button"), { textContent: text });
  button.onclick = () => {
    for (const [name, value] of Object.entries(values)) input(form, name).value = value;
    /** @type {HTMLFormElement} */ (find(form)).requestSubmit();
    find(form).scrollIntoView({ block: "nearest" });
  };
  return button;
}

/**
 * Shows in `place` what `action` returns, or why it failed.
 * @param {HTMLElement} place
 * @param {() => Promise<string | void>} action
 * @returns {Promise<void>}
 */
async function report(place, action) {
  try {
    place.textContent = (await action()) ?? "";
    place.classList.remove("failed");
  } catch (error) {
    place.textContent = error instanceof Error ? error.message : String(error);
    place.classList.add("failed");
  }
}

/**
 * @param {string} form
 * @param {(field: (name: string) => string) => Promise<string | void>} action
 * @returns {void}
 */
function onSubmit(form, action) {
  find(form).onsubmit = (event) => {
    event.preventDefault();
    report(find(`${form} output`), () => action((name) => input(form, name).value));
  };
}

/**
 * Explains why the ledger's time is not the wall clock's, or returns "" if it is.
 * @param {Status} status
 * @returns {string}
 */
function clockNotice({ time, test_clock: testClock, clock_skew_seconds: skew }) {
  if (testClock) return `This ledger has a test clock. Its time is ${time}, and only "hotledger advance-clock" moves it.`;
  if (skew === 0) return "";
  const remedy = skew > 0 ? 'it is right, run "hotledger set-clock now"' :
    'another source shows that it is right, run "hotledger set-clock TIME --rewind" with the time from that source';
  return `The daemon's wall clock is ${grouped(Math.abs(skew))} s ${skew > 0 ? "ahead of" : "behind"} the ledger's time, ${time}. ` +
    `Correct that machine's clock, or if ${remedy}.`;
}

/**
 * @param {Second[]} history
 * @returns {void}
 */
function plotHistory(history) {
  const last = history[history.length - 1];
  const clock = (/** @type {Second | undefined} */ second) => (second ? `${second.time.slice(11, 19)} UTC` : "");
  /** @type {[string, string]} */
  const ends = [clock(history[0]), clock(last)];
  const series = (/** @type {string} */ name, /** @type {(second: Second) => number} */ of) => ({
    label: last ? `${name} ${of(last).toLocaleString("en")}` : name,
    values: history.map(of),
  });
  plot(find("#rate-plot"), [
    series("ok", (second) => second.ok),
    series("refused", (second) => second.refused),
    series("turned away", (second) => second.shed),
  ], ends);
  plot(find("#latency-plot"), [
    series("p50", (second) => second.p50_us / 1000),
    series("p99", (second) => second.p99_us / 1000),
  ], ends);
}

/** @returns {Promise<string>} */
async function showStatus() {
  /** @type {Status} */
  const status = await post("control", { op: "status" });
  const notice = clockNotice(status);
  if (find("#clock").textContent !== notice) find("#clock").textContent = notice;
  find("#clock").hidden = notice === "";
  const { recent } = status;
  // Not while it has the focus, which a new table would take from whoever uses a keyboard.
  if (!find("#hottest").querySelector(":focus-visible")) {
    showTable("#hottest", ["Account", ">A second"], recent.hottest.map(({ account, commands }) => [
      shortcut(account, "#account", { account }),
      ((commands * 1000) / recent.ms).toLocaleString("en", { maximumSignificantDigits: 3 }),
    ]));
  }
  if (status.scoped) return status.role;
  plotHistory(status.history);
  return [
    status.role,
    `${grouped(status.last_seq)} entries`,
    `${grouped(status.accounts)} accounts`,
    `${grouped(status.connections)} connections`,
    `${(status.disk_free_bytes / 1e9).toFixed(1)} GB free`,
    status.problem,
    status.archive_problem,
  ].filter(Boolean).join(" · ");
}

/**
 * @param {object} request
 * @returns {Promise<string>}
 */
async function showFlow(request) {
  /** @type {FlowRules} */
  const rules = await post("control", request);
  for (const name of /** @type {const} */ (["rate", "account_rate", "in_flight"])) {
    input("#flow", name).value = String(rules[name]);
  }
  showTable("#own-rates", ["Account", ">Its own rate", ">"], Object.entries(rules.accounts).map(([account, rate]) => [
    account, grouped(rate), find("#own-rate").hidden ? "" : shortcut("Remove", "#own-rate", { account, rate: "default" }),
  ]));
  return "Saved";
}

let statementsAsked = 0;

/**
 * @param {string} account
 * @param {Line[]} newer The lines that are shown already.
 * @param {Whole} [before]
 * @returns {Promise<void>}
 */
async function showStatement(account, newer, before) {
  const turn = ++statementsAsked;
  /** @type {[{accounts: (Record<string, Whole> & {grants?: Grant[]})[]}, {lines: Line[], next?: Whole}]} */
  const [{ accounts: [state] }, page] = await Promise.all([
    post("commands", { op: "balance", account }),
    post("commands", { op: "statement", account, limit: 25, before_seq: before }),
  ]);
  if (turn !== statementsAsked) return;
  const lines = [...newer, ...page.lines];
  const scale = Number(state.scale ?? 0);
  const money = (/** @type {Whole} */ units) => decimal(units, scale);
  showTable("#account-state", ["Asset", ">Balance", ">Held", ">Available", ">Overdraft", "Frozen"], [[
    String(state.asset), ...[state.balance, state.held, state.available, state.overdraft].map(money), String(state.frozen),
  ]]);
  showTable("#window", [">Spent in this window", ">Amount limit", ">Commands", ">Count limit", "Window ends"],
    state.window_ends === undefined ? [] : [[
      ...[state.window_spent ?? 0, state.window_amount].map(money),
      ...[state.window_commands ?? 0, state.window_count].map(grouped),
      String(state.window_ends),
    ]]);
  showTable("#grants", ["Grant", ">Remaining", ">Held", ">Priority", "Expires"], (state.grants ?? []).map((grant) => [
    grant.key, money(grant.remaining), money(grant.held), String(grant.priority), grant.expires_at ?? "never",
  ]));
  if (lines.length > 0) {
    const values = lines.map((line) => Number(line.balance) / 10 ** scale).reverse();
    const ends = /** @type {[string, string]} */ ([`seq ${lines[lines.length - 1].seq}`, `seq ${lines[0].seq}`]);
    plot(find("#balance-plot"), [{ label: "balance after each entry", values }], ends, { steps: true });
  }
  showTable("#statement", [">Seq", "Time", "Op", "Key", ">Change", ">Balance", "By", "Tags", "Memo"], lines.map((line) => [
    String(line.seq), line.time, line.op, line.key ? shortcut(line.key, "#lookup", { key: line.key }) : "",
    money(line.change), money(line.balance), line.by ?? "",
    Object.entries(line.tags ?? {}).map((tag) => tag.join("=")).join(", "), line.memo ?? "",
  ]));
  find("#older").hidden = page.next === undefined;
  find("#older").onclick = () => report(find("#account output"), () => showStatement(account, lines, page.next));
}

/** @returns {void} */
function clearStatement() {
  for (const part of ["#account-state", "#window", "#grants", "#balance-plot", "#statement"]) find(part).replaceChildren();
  find("#older").hidden = true;
}

/**
 * @param {boolean} signedIn
 * @returns {void}
 */
function showPage(signedIn) {
  find("#sign-in").hidden = signedIn;
  find("main").hidden = find("#sign-out").hidden = !signedIn;
}

/** @returns {void} */
function signOut() {
  sessionStorage.removeItem(TOKEN_ITEM);
  clearStatement();
  for (const part of ["#summary", "#token", "#recorded", "#hottest", "#own-rates", "#rate-plot", "#latency-plot"]) {
    find(part).replaceChildren();
  }
  find("#clock").hidden = true;
  showPage(false);
}

/**
 * Says whose token this is, and hides the parts of the page that it may not use.
 * @param {{token: Token, control_ops: string[]}} own
 * @returns {void}
 */
function showToken({ token, control_ops: allowed }) {
  const limits = /** @type {const} */ (["ops", "from", "to", "accounts", "keys"])
    .flatMap((name) => (token[name] ? [`${name} ${token[name]?.join(", ")}`] : []));
  if (token.expires_at) limits.push(`expires ${token.expires_at}`);
  find("#token").textContent = [`Signed in as ${token.name} (${token.role})`, ...limits].join(" · ");
  const sends = (/** @type {string[]} */ ...ops) => ops.every((op) => !token.ops || token.ops.includes("reads") || token.ops.includes(op));
  const usable = {
    "#rate-plot": allowed.includes("status") && !token.accounts,
    "#latency-plot": allowed.includes("status") && !token.accounts,
    "#hottest": allowed.includes("status"),
    "#flow": allowed.includes("flow"),
    "#account": sends("balance", "statement"),
    "#lookup": sends("lookup"),
  };
  for (const [part, shown] of Object.entries(usable)) /** @type {HTMLElement} */ (find(part).parentElement).hidden = !shown;
  find("#own-rate").hidden = find("#flow button").hidden = !allowed.includes("set_flow");
  find("#flow").querySelectorAll("input").forEach((field) => { field.readOnly = !allowed.includes("set_flow"); });
}

/** @returns {Promise<void>} */
async function refreshStatus() {
  if (!find("#hottest").parentElement?.hidden) await report(find("#summary"), showStatus);
}

/** @returns {Promise<void>} */
async function signIn() {
  showToken(await post("control", { op: "token" }));
  if (!find("#flow").parentElement?.hidden) await showFlow({ op: "flow" });
  showPage(true);
  await refreshStatus();
}

/** @returns {Promise<void>} */
async function poll() {
  if (!find("main").hidden && !document.hidden) await refreshStatus();
  setTimeout(poll, 1000);
}

onSubmit("#sign-in", (field) => {
  sessionStorage.setItem(TOKEN_ITEM, field("token").trim());
  input("#sign-in", "token").value = "";
  return signIn();
});
onSubmit("#flow", (field) => showFlow({
  op: "set_flow", rate: field("rate").trim(), account_rate: field("account_rate").trim(), in_flight: field("in_flight").trim(),
}));
onSubmit("#own-rate", (field) => showFlow({ op: "set_flow", accounts: { [field("account")]: field("rate").trim() } }));
onSubmit("#account", (field) => {
  clearStatement();
  return showStatement(field("account"), []);
});
onSubmit("#lookup", async (field) => {
  find("#recorded").replaceChildren();
  /** @type {Record<string, object>} */
  const { command, reply, ...now } = await post("commands", { op: "lookup", key: field("key") });
  showTable("#recorded", ["Part", "Field", "Value"], Object.entries({ command, reply, now }).flatMap(([part, fields]) =>
    Object.entries(fields).filter(([name]) => part !== "now" || name !== "status")
      .map(([name, value]) => [part, name, typeof value === "string" ? value : JSON.stringify(value)])));
});
find("#sign-out").onclick = signOut;

if (sessionStorage.getItem(TOKEN_ITEM) !== null) report(find("#sign-in output"), signIn);
poll();
