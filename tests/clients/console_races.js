// The console beside other people, floods, slow answers and outages.

import assert from "node:assert/strict";
import {
  addToken, buttonNamed, control, delay, findAccount, intercept, lookUp, openOverview, page, photograph, poll, press, run, send, shows,
  signIn, submit, textOf,
} from "./console.js";

const sales = (prefix, count) => Array.from({ length: count }, (_, i) => ({ op: "deduct", key: `${prefix}-${i}`, account: "stock", amount: 1 }));
await send([
  ...["stock", "ann", "bob"].map((account) => ({ op: "open", account })),
  { op: "credit", key: "restock", account: "stock", amount: 100_000 },
  { op: "credit", key: "for-ann", account: "ann", amount: 1111 },
  { op: "credit", key: "for-bob", account: "bob", amount: 2222 },
  { op: "credit", key: "for-bob ", account: "bob", amount: 3 },
  ...sales("sale", 30),
]);
const flow = () => control({ op: "flow" });
const limitsSay = (text) => shows("#rate-limits output", text);

// Keeps the page from learning of new rate limits, until it reads them after a conflict.
async function freezeLimitsShown() {
  let saved = false;
  await intercept('flow"', (route) => {
    saved ||= route.request().postData().includes("set_flow");
    return saved ? route.fallback() : route.abort();
  });
}

run({
  async "saving keeps the limits that someone else has set"() {
    await signIn();
    await page.waitForFunction(() => document.querySelector("[name=rate]").value === "none");
    await submit("#flow", { rate: "1.5" });
    await limitsSay("whole number");
    await freezeLimitsShown();
    await control({ op: "set_flow", in_flight: 9000, accounts: { ann: 70 } });
    await submit("#flow", { rate: "50000 " });
    await limitsSay("Saved");
    assert.deepEqual(await flow(), { status: "ok", rate: 50_000, account_rate: "none", in_flight: 9000, accounts: { ann: 70 } });

    await page.fill("#flow [name=rate]", "60000");
    await control({ op: "set_flow", rate: 40_000, in_flight: 8000 });
    await poll();
    await page.waitForFunction(() => document.querySelector("[name=in_flight]").value === "8000");
    await press("Save");
    await limitsSay('"All commands" is now 40,000');
    assert.equal((await flow()).rate, 40_000);
    await submit("#flow", {});
    await limitsSay("Saved");
    assert.equal((await flow()).rate, 60_000);

    await freezeLimitsShown();
    await control({ op: "set_flow", accounts: { ann: 71 } });
    await press("Remove");
    await limitsSay("The rate of ann is now 71");
  },

  async "a limit on an account that doesn't exist is questioned"() {
    await submit("#own-rate", { account: "stokc", rate: "5" });
    await limitsSay("no account is named stokc");
    assert.deepEqual((await flow()).accounts, { ann: 71 });
    await press("Set it anyway");
    await limitsSay("once that account is opened");
    await submit("#own-rate", { account: "bob ", rate: "72" });
    await limitsSay("Saved the rate of bob.");
    assert.deepEqual((await flow()).accounts, { ann: 71, bob: 72, stokc: 5 });
  },

  async "a double click on Remove removes one rule, however slow it is"() {
    await press("Remove");
    await limitsSay("Removed the rate of ann");
    for (const clickCount of [2, 1]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
    }
    await submit("#flow", {});
    await limitsSay("changed nothing");
    assert.deepEqual((await flow()).accounts, { bob: 72, stokc: 5 });
  },

  async "no button takes a second click, or an Enter that is held down"() {
    await buttonNamed("Remove").hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.evaluate(() => document.activeElement.blur());
    await page.keyboard.down("Enter");
    await buttonNamed("Remove").focus();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    assert.equal(await textOf("#rate-limits output"), "You have changed nothing.");
  },

  async "the hottest accounts keep changing under the focus, and lose no click"() {
    let hottest;
    await intercept('"status"', async (route) => route.fulfill({ json: { ...await control({ op: "status" }), recent: { ms: 1000, hottest } } }));
    async function rank(rates, expected) {
      hottest = Object.entries(rates).map(([account, commands]) => ({ account, commands }));
      await poll();
      await shows("#hottest tbody", expected);
    }
    await rank({ ann: 3, bob: 2 }, /^ann3bob2$/);
    await buttonNamed("bob", "#hottest").focus();
    await rank({ bob: 9, stock: 8, ann: 1 }, /^bob9stock8ann1$/);
    await rank({ stock: 7, ann: 6 }, /^stock7ann6bob–$/);
    assert.equal(await textOf(":focus"), "bob");
    await buttonNamed("ann", "#hottest").hover();
    await page.mouse.down();
    await rank({ bob: 5 }, /^stock–ann–bob5$/);
    await page.mouse.up();
    await shows(".account h2", /^ann$/);
  },

  async "a slow answer never lands under the next key or account"() {
    for (const slow of ['"key":"for-ann"', '"balance","account":"ann"']) {
      const first = await delay(slow);
      await lookUp("for-ann");
      await first.answered;
      await lookUp("for-bob");
      await shows("#recorded", "2,222");
      await first.release();
      assert.match(await textOf("#recorded"), /for-bob.*2,222/s);
    }
    for (const slow of ['"balance","account":"ann"', '"statement","account":"ann"', '"sums","account":"ann"']) {
      const first = await delay(slow);
      await findAccount("ann");
      await first.answered;
      await findAccount("bob");
      await shows("#lines", "for-bob");
      await first.release();
      assert.doesNotMatch(await textOf("#accounts"), /ann|1,111/);
    }
  },

  async "a key that really ends in a space is found as it is"() {
    await lookUp("for-bob ");
    await shows("#lookup output", "another key, which is recorded too");
    assert.equal(await textOf("#recorded td.number >> nth=0"), "3");
  },

  async "the statement always ends at the balance that is shown"() {
    const ends = async () => [(await textOf("#figures dd >> nth=0")).split("\n")[0], await textOf("#lines td:last-child >> nth=0")];
    await findAccount("stock");
    await shows("#lines", "sale-29");
    await send(sales("later", 2));
    await buttonNamed("Older entries").dblclick();
    await shows("#lines", "restock");
    assert.equal(await page.locator("#lines tbody tr").count(), 31);
    assert.deepEqual(await ends(), ["99,970", "99,970"]);

    // A sale gets in between the balance and the statement.
    await intercept('"statement"', async (route) => {
      const [balance, ...rest] = route.request().postDataJSON();
      const [state, , ...pages] = await send([balance, ...sales("between", 1), ...rest]);
      await route.fulfill({ json: [state, ...pages] });
    });
    await press("Refresh");
    await shows("#lines", "later-1");
    assert.deepEqual(await ends(), ["99,968", "99,968"]);
  },

  async "an account that is flooded and limited can be opened and frozen"() {
    await control({ op: "set_flow", accounts: { stock: 1 } });
    // Before each of the page's requests, a flood under the same token takes all that the limit allows.
    let round = 0;
    await intercept('"stock"', async (route) => {
      const replies = await send([...sales(`flood-${round++}`, 5), { op: "balance", account: "stock" }]);
      assert.equal(replies.at(-1).status, "rate_limited");
      await route.fallback();
    });
    await page.reload();
    await shows("#limits", "Rate limit1 a second");
    await shows("#lines", "flood-0-0");
    await press("Freeze…");
    await press("Freeze", "dialog");
    await shows("#blocks", "frozen");
    await press("Close");
  },

  async "an outage is named, and the figures stop looking live"() {
    await openOverview();
    for (const fail of [(route) => route.abort(), (route) => route.fulfill({ status: 502, body: "<h1>Bad Gateway</h1>" })]) {
      await intercept("", fail);
      await poll();
      await shows("#notices", /has not answered since \d\d:\d\d:\d\d UTC/);
      assert.equal(await textOf("#liveness"), "No answer");
      assert.ok(await page.locator("#overview").evaluate((view) => getComputedStyle(view).opacity < 1));
      await submit("#own-rate", { account: "ann", rate: "9" });
      await limitsSay("The ledger did not answer");
      await page.unrouteAll();
      await poll();
      await shows("#liveness", "Live");
    }
    await intercept("", (route) => route.abort());
    await poll();
    await shows("#liveness", "No answer");
    await photograph("outage");
  },

  async "signing out leaves nothing for the next person"() {
    const secrets = /ann\b|bob|stock|stokc|1,111|startup/;
    const leftovers = () => page.evaluate(() => JSON.stringify([
      document.body.textContent, [...document.querySelectorAll("input")].map((one) => one.value),
      location.href, history.state, { ...sessionStorage }, { ...localStorage },
    ]));
    await findAccount("bob");
    const slow = await delay('"key":"for-ann"');
    await lookUp("for-ann");
    await slow.answered;
    await page.click("#sign-out");
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    assert.doesNotMatch(await leftovers(), secrets);
    await signIn(await addToken("next", { ops: ["reads"] }));
    await slow.release();
    for (let step = 0; step < 3; ++step) {
      assert.doesNotMatch(await leftovers(), secrets);
      await page.goBack();
    }

    await findAccount("bob");
    await shows("#lines", "for-bob");
    await control({ op: "revoke_token", name: "next" });
    await poll();
    await shows("#sign-in output", "revoked or has expired");
    assert.doesNotMatch(await leftovers(), secrets);
  },
});
