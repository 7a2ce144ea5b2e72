// Uses the console in headless Chromium. The arguments are its URL and a folder for screenshots.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chromium } from "playwright-core";

const [url, shots] = process.argv.slice(2);
const token = process.env.HOTLEDGER_TOKEN;
const NAME = '<img src=x onerror="document.title=1"> & "co"';
const MEMO = "</td><script>document.title=2</script> 12345678901234567";

async function post(endpoint, body) {
  const headers = { Authorization: `Bearer ${token}` };
  return (await fetch(`${url}/v1/${endpoint}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

await post("commands", [
  { op: "open", account: NAME },
  { op: "open", account: "stock" },
  { op: "credit", key: "fund", account: NAME, amount: "999999999999999999" },
  { op: "configure", key: "cap", account: "stock", window_amount: 5000, window_ms: 86_400_000 },
  { op: "credit", key: "restock", account: "stock", amount: 900 },
  ...Array.from({ length: 30 }, (_, i) => ({ op: "deduct", key: `<b>${i}`, account: NAME, amount: "20000000000000000", memo: MEMO })),
]);
let sold = 0;
const traffic = setInterval(() => post("commands",
  Array.from({ length: 20 }, () => ({ op: "deduct", key: `sale-${sold++}`, account: "stock", amount: 1 }))), 50);

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  async function submit(form, values) {
    for (const [name, value] of Object.entries(values)) await page.fill(`${form} [name=${name}]`, value);
    await page.click(`${form} button`);
  }

  await page.goto(url);
  await submit("#sign-in", { token: "wrong" });
  await shows("#sign-in output", "not accepted");
  await submit("#sign-in", { token });
  await shows("#summary", "2 accounts");
  await post("commands", { op: "balance", account: NAME });
  await page.locator("#hottest button", { hasText: NAME }).click();
  await shows("#account-state", "399,999,999,999,999,999");
  assert.equal(await page.locator("#statement tr").count(), 26);
  assert.equal(await page.locator("#statement td:last-child").first().textContent(), MEMO);
  await page.locator("#statement button", { hasText: "<b>29" }).click();
  await shows("#recorded", "20000000000000000");
  await page.click("#older");
  await shows("#statement", "999,999,999,999,999,999");
  assert.equal(await page.locator("#balance-plot path").count(), 1);

  await submit("#flow", { rate: "1.5" });
  await shows("#flow output", "whole number");
  await submit("#flow", { rate: "5000" });
  await shows("#flow output", "Saved");
  await submit("#own-rate", { account: "stock", rate: "150" });
  await shows("#own-rates", "150");
  assert.deepEqual(await post("control", { op: "flow" }),
    { status: "ok", rate: 5000, account_rate: "none", in_flight: "none", accounts: { stock: 150 } });
  await shows("#rate-plot p", /turned away [1-9]/);
  await shows("#latency-plot p", /p99 \d/);

  await page.screenshot({ path: `${shots}/console.png`, fullPage: true });
  await page.setViewportSize({ width: 420, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.reload();
  await shows("#own-rates", "150");
  await shows("#hottest", "stock");
  await page.screenshot({ path: `${shots}/console-narrow.png`, fullPage: true });
  await page.click("#own-rates button");
  await page.locator("#own-rates table").waitFor({ state: "detached" });
  await submit("#account", { account: "stock" });
  await shows("#window", /Spent in this window.*5,000/);
  await shows("#statement td:nth-child(7)", /^\w+$/);

  // The daemon's clock is right, so the other cases are made by editing its answer.
  assert.ok(await page.locator("#clock").isHidden());
  let clock = {};
  await page.route("**/v1/control", async (route) => route.fulfill({ json: { ...await post("control", route.request().postDataJSON()), ...clock } }));
  clock = { test_clock: 1 };
  await shows("#clock", "has a test clock");
  clock = { clock_skew_seconds: -7200 };
  await shows("#clock", /7,200 s behind.*set-clock TIME --rewind/);

  await post("commands", [
    { op: "define_asset", asset: "usd", scale: 2 },
    { op: "open", account: "ann", asset: "usd" },
    { op: "credit", key: "bonus", account: "ann", amount: "900000000000000007", priority: 1, tags: { why: "<b>gift" } },
    { op: "deduct", key: "tip", account: "ann", amount: 5 },
  ]);
  await submit("#account", { account: "ann" });
  await shows("#account-state", "9,000,000,000,000,000.02");
  await shows("#grants", /bonus9,000,000,000,000,000\.020\.001never/);
  await shows("#statement", /-0\.05.*why=<b>gift/);
  await submit("#lookup", { key: "tip" });
  await shows("#recorded", "remaining[5]");

  await submit("#account", { account: "nobody" });
  await shows("#account output", "unknown_account");

  // A scoped token gets only the parts of the page, and the accounts, that it may use.
  await page.unroute("**/v1/control");
  async function signInWith(name, scope) {
    const secret = `${name}-0123456789abcdef`;
    await post("control", { op: "add_token", name, role: "admin", sha256: createHash("sha256").update(secret).digest("hex"), ...scope });
    await page.click("#sign-out");
    await submit("#sign-in", { token: secret });
    await shows("#token", `Signed in as ${name}`);
  }
  await signInWith("tenant", { tenant: ["stock"] });
  await shows("#hottest", "stock");
  assert.doesNotMatch(await page.locator("body").innerText(), /img src|\d accounts|Commands a second|Its own rate/);
  await submit("#account", { account: "stock" });
  await shows("#statement", "deduct");
  assert.doesNotMatch(await page.locator("#statement").innerText(), /sale-|null|undefined/);
  await submit("#account", { account: NAME });
  await shows("#account output", "unauthorized");
  await signInWith("desk", { ops: ["lookup"] });
  await submit("#lookup", { key: "restock" });
  await shows("#recorded", "900");
  assert.ok(await page.locator("#account").isHidden() && await page.locator("#flow").isHidden());

  assert.equal(await page.title(), "hotledger");
  assert.deepEqual(faults, []);
} finally {
  clearInterval(traffic);
  await browser.close();
}
