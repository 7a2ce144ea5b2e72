// What the console's tests share: a page in headless Chromium, and a second caller of the same daemon.
// Each test's arguments are the console's URL and a folder for screenshots.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { chromium } from "playwright-core";

export const [url, shots, ...moreArguments] = process.argv.slice(2);
export const adminToken = process.env.HOTLEDGER_TOKEN;
export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 780 };
const PATIENCE_MS = 20_000;

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-software-rasterizer"] });
// The daemon's certificate, if it has one, is self-signed.
export const page = await browser.newPage({ viewport: DESKTOP, ignoreHTTPSErrors: true });
page.setDefaultTimeout(PATIENCE_MS);

const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
page.on("request", (request) => [url, ...moreArguments].some((own) => request.url().startsWith(own)) || faults.push(request.url()));

async function post(endpoint, body) {
  const headers = { Authorization: `Bearer ${adminToken}` };
  return (await fetch(`${url}/v1/${endpoint}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
export const send = (commands) => post("commands", commands);
export const control = (request) => post("control", request);

export async function addToken(name, fields) {
  const secret = `${name}-0123456789abcdef`;
  const reply = await control({ op: "add_token", name, role: "admin", sha256: createHash("sha256").update(secret).digest("hex"), ...fields });
  assert.equal(reply.status, "ok");
  return secret;
}

// Waits until a visible element has the text, which may be a pattern. Playwright's own wait sleeps for up to 500 ms between looks.
export async function shows(selector, wanted) {
  const texts = await page.evaluate(async ([which, pattern, patienceMs]) => {
    for (const deadline = performance.now() + patienceMs; ; await new Promise((resume) => setTimeout(resume, 10))) {
      const found = [...document.querySelectorAll(which)].filter((one) => one.checkVisibility()).map((one) => one.textContent);
      if (found.some((text) => (pattern instanceof RegExp ? pattern.test(text) : text.includes(pattern)))) return null;
      if (performance.now() > deadline) return found;
    }
  }, [selector, wanted, PATIENCE_MS]);
  assert.ok(texts === null, `${selector} never showed ${wanted}, but: ${texts?.join(" | ")}`);
}
export const textOf = (selector) => page.locator(selector).innerText();
export const buttonNamed = (name, within = "body") => page.locator(`${within} button`).getByText(name, { exact: true }).filter({ visible: true }).first();
export const press = (name, within) => buttonNamed(name, within).click();

export async function submit(form, values) {
  for (const [name, value] of Object.entries(values)) await page.fill(`${form} [name=${name}]`, value);
  await page.locator(`${form} input`).first().press("Enter");
}

const openTab = (view) => page.locator(`nav [data-view=${view}]`).dispatchEvent("click");
export const openOverview = () => openTab("overview");

export async function findAccount(account) {
  if (await page.locator("#search").isHidden()) await openTab("accounts");
  await submit("#search", { account });
}

export async function lookUp(key) {
  if (await page.locator("#lookup").isHidden()) await openTab("keys");
  await submit("#lookup", { key });
}

export async function signIn(token = adminToken) {
  if (await page.locator("#sign-out").isVisible()) await page.click("#sign-out");
  await submit("#sign-in", { token });
  await shows("#liveness", "Live");
}

// The page asks for the status when its tab comes into view, which spares a test the wait for the next second.
export const poll = () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

// Passes the page's requests that contain `text` to `handle`.
export const intercept = (text, handle) =>
  page.route("**/v1/*", (route) => (route.request().postData().includes(text) ? handle(route) : route.fallback()));

// The daemon answers the next request that contains `text`, but the page gets that answer only after `release`.
export async function delay(text) {
  let arrive, taken = false;
  const answered = new Promise((resolve) => { arrive = resolve; });
  await intercept(text, async (route) => {
    if (taken) return route.fallback();
    taken = true;
    arrive({ route, response: await route.fetch() });
  });
  return {
    answered,
    async release() {
      const { route, response } = await answered;
      await route.fulfill({ response });
      await page.evaluate(() => fetch("livez").then(() => new Promise(requestAnimationFrame)));
    },
  };
}

// Saves the page at a desktop's width and at a phone's, where nothing may be off the screen.
export async function photograph(name) {
  for (const [device, size, colorScheme] of [["phone", PHONE, "dark"], ["desktop", DESKTOP, "light"]]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const outside = await page.evaluate(async (width) => {
      for (let frame = 0; frame < 2; ++frame) await new Promise(requestAnimationFrame);
      return [...document.querySelectorAll("body :not(svg *)")].filter((one) => one.getBoundingClientRect().right > width).map((one) => one.textContent);
    }, size.width);
    await page.screenshot({ path: `${shots}/console-${name}-${device}.png`, fullPage: true });
    assert.deepEqual(outside, [], `off the screen of a ${device}`);
  }
}

// Runs the cases in order. After each, the page must have thrown nothing, run no user's text, and shown no raw error.
export function run(cases) {
  test("the console", async (suite) => {
    try {
      await page.goto(url);
      for (const [name, body] of Object.entries(cases)) {
        await suite.test(name, async () => {
          try {
            await body();
          } finally {
            await page.unrouteAll({ behavior: "ignoreErrors" });
          }
          assert.equal(await page.title(), "hotledger");
          assert.doesNotMatch(await textOf("body"), /undefined|null|NaN|\[object|Failed to fetch|Bearer/);
          assert.deepEqual(faults.splice(0), []);
        });
      }
    } finally {
      await browser.close();
    }
  });
}
