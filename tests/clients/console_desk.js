// A support desk's questions, on a ledger with a test clock and an archive.

import assert from "node:assert/strict";
import {
  addToken, buttonNamed, control, findAccount, intercept, lookUp, openOverview, page, photograph, poll, press, run, send, shows,
  signIn, submit, textOf, DESKTOP, PHONE,
} from "./console.js";

const MARKUP = '<img src=x onerror="document.title=1"> & "co"';
const MEMO = "</td><script>document.title=2</script> 12345678901234567";
const DAY_MS = 86_400_000;
const ANN = "viewer:ann";
const pay = (to, amount) => ({ from: ANN, to, amount });

await send([
  { op: "define_asset", asset: "usd", scale: 2 },
  ...[ANN, "viewer:anna", "streamer:bo", "fees"].map((account) => ({ op: "open", account, asset: "usd" })),
  ...Array.from({ length: 30 }, (_, i) => ({ op: "open", account: `viewer:${i}`, asset: "usd" })),
  { op: "open", account: MARKUP },
  { op: "credit", key: MARKUP, account: MARKUP, amount: "999999999999999999", memo: MEMO, tags: { "<b>": "<i>" } },
  { op: "credit", key: "top-up-1", account: ANN, amount: 25_000, memo: "Card ending in 4242" },
  { op: "credit", key: "trial", account: ANN, amount: 300, ttl_ms: 1000 },
  { op: "deduct", key: "sticker", account: ANN, amount: 100 },
  { op: "advance_clock", ms: DAY_MS },
  { op: "refund", key: "sticker-back", of: "sticker" },
  { op: "configure", key: "limits", account: ANN, max_debit: 10_000, window_amount: 15_000, window_count: 20, window: "day" },
  { op: "transfer", key: "gift-1", legs: [pay("streamer:bo", 7000), pay("fees", 3000)], tags: { room: "7" } },
  { op: "refund", key: "complaint", of: "gift-1", amounts: [500, 0], memo: "Sent twice" },
  { op: "hold", key: "call-1", legs: [pay("streamer:bo", 2000)], ttl_ms: DAY_MS },
  { op: "capture", key: "call-1:end", hold: "call-1", amounts: [1250] },
  { op: "credit", key: "welcome", account: ANN, amount: 4000, ttl_ms: 30 * DAY_MS },
  { op: "hold", key: "call-2", legs: [pay("streamer:bo", 1500)], ttl_ms: DAY_MS, memo: "Private call" },
  { op: "transfer", key: "gift-2", legs: [pay("streamer:bo", 5000)], tags: { room: "9" } },
  { op: "deduct", key: "broke", account: "viewer:anna", amount: 1 },
  { op: "atomic", key: "basket", commands: [{ op: "deduct", key: "hat", account: "fees", amount: 10 }, { op: "deduct", account: "fees", amount: 20 }] },
  { op: "atomic", key: "basket-2", commands: [{ op: "deduct", account: "fees", amount: 10 }, { op: "deduct", account: "nobody", amount: 20 }] },
  { op: "hold", key: "fee-hold", legs: [{ from: "streamer:bo", to: "fees", amount: 9 }, { from: "fees", to: "viewer:0", amount: 50 }], ttl_ms: DAY_MS },
  { op: "capture", key: "fee-part", hold: "fee-hold", amounts: [0, 20], keep_open: true },
  { op: "refund", key: "fee-back", of: "fee-part" },
  { op: "release", key: "fee-rest", hold: "fee-hold" },
  { op: "cancel", key: "given-up" },
  { op: "credit", key: "streamer:bonus", account: "streamer:bo", amount: 100 },
]);
const stateOf = async (account) => (await send({ op: "balance", account })).accounts[0];
const dialogSays = (text) => shows("dialog[open] output", text);

run({
  async "a wrong token gets advice for a person"() {
    for (const token of ["wrong", "неверный пароль, длинный"]) {
      await submit("#sign-in", { token });
      await shows("#sign-in output", "This token was not accepted. Check that you pasted all of it");
    }
    await signIn(` ${await addToken("support", { ops: ["reads", "freeze", "refund"] })}\u200b`);
    assert.ok(await page.locator("nav [data-view=overview]").isHidden());
  },

  async "accounts are found by the start of their names"() {
    await findAccount("viewer:");
    await press("More accounts");
    await shows("#matches", /viewer:ann\s*usd182\.50167\.50/);
    assert.equal(await page.locator("#matches tbody tr").count(), 32);
    await findAccount("nobody");
    await shows("#search output", 'No account has a name that starts with "nobody"');
    await findAccount(` ${ANN}\t`);
    await press("List all accounts that start with this");
    await shows("#matches", "viewer:anna");
    await page.goBack();
    await shows(".account h2", /^viewer:ann$/);
  },

  async "an account explains its balance, and why it was blocked"() {
    await shows("#figures", /182\.50of which 40\.00 is from grants.*15\.00.*0\.00.*167\.50/);
    await shows("#grants", /welcome.*2030-02-01 09:00:0040\.0015\.00/);
    await shows("#holds", /call-2Private call2030-01-03 09:00:0015\.00/);
    await shows("#limits", /100\.00 usd.*127\.50 of 150\.00including 15\.00.*3 of 20.*a day in UTC/);
    await shows("#lines .refused", /gift-2Refused, because viewer:ann would have passed the most that it may spend in one window/);
    await shows("#lines tr", /gift-1with streamer:bo, fees.*by startuproom=7-100\.00150\.00/);
    await shows("#lines tr", /call-2.*\+15\.00 held/);
    await shows("#lines tr", /sticker-back.*1\.00 lapsed/);
    await shows("#sums .total", /\+182\.50$/);
    await page.selectOption("#sums select", "counterparty");
    await press("Sum");
    await shows("#sums tr", "streamer:bo0.0077.50-77.50");
    await photograph("account");

    await page.selectOption("#sums select", "tag");
    await submit("#sums", { since: "2030-01-02", until: "2030-01-02", tag: "room " });
    await shows("#sums tr", /^70\.0095\.00-95\.00$/);
    await shows("#sums .total", /^From 2030-01-02 to 2030-01-02.*-69\.50$/);
    await page.uncheck("#statement [name=refusals]");
    await page.locator("#lines .refused").waitFor({ state: "detached" });
    await page.fill("#statement [name=until]", "2030-01-01");
    await shows("#lines tbody tr:first-child", "sticker");
  },

  async "on a phone a clicked key's answer is in view, and Back returns"() {
    await page.setViewportSize(PHONE);
    await press("top-up-1", "#lines");
    await shows("#recorded", "Credited, and not refunded");
    const { y, height } = await page.locator("#recorded table").boundingBox();
    assert.ok(y > 0 && y + height < PHONE.height);
    await page.goBack();
    await shows("#lines", "top-up-1");
    await page.setViewportSize(DESKTOP);
  },

  async "a key tells whether it was charged, and whether that came back"() {
    for (const [key, story] of Object.entries({
      "call-1": /Held, then charged\..*What followed.*capture call-1:end.*12\.50 usd0\.00 usd/s,
      "call-2": /not charged yet.*15\.00 usd15\.00 usd/,
      "sticker-back": /Refunded.*@outsideviewer:ann1\.00 usd.*1\.00 usd lapsed/,
      sticker: /Charged, and fully refunded.*1\.00 usd lapsed/,
      "fee-hold": /Held, then charged, and fully refunded\. The hold was released/,
      trial: /Credited, and fully refunded or expired/,
      broke: /Refused, so no money moved.*viewer:anna had only 0\.00 usd available/,
      basket: /All the steps.*Step 1: deduct hatCharged, and not refunded.*0\.10 usd.*Step 2.*0\.20 usd/,
      "basket-2": /Step 2 of the group failed.*nobody did not exist/,
      "given-up": /Cancelled, so no money moved/,
      never: /Nothing is recorded/,
      " gift-1\u00a0\t": /Paid, and partly refunded.*streamer:bo70\.00 usd5\.00 usd.*fees30\.00 usd0\.00 usd.*refund complaint/s,
    })) {
      await lookUp(key);
      await shows("#recorded", story);
    }
    await shows("#lookup output", "spaces around the key were ignored");
    await photograph("key");
  },

  async "a refund takes only clear amounts, and a double click runs it once"() {
    await buttonNamed("Refund…").dblclick();
    const amounts = page.locator("dialog [name=amount]");
    await amounts.last().fill("0");
    for (const [typed, complaint] of [["150", "not a clear amount"], ["1,50", '"1,50" is not'], ["1.505", '"1.505" is not'], ["65.01", "Only 65.00 usd"], ["0", "above 0"]]) {
      await amounts.first().fill(typed);
      await amounts.first().press("Enter");
      await dialogSays(complaint);
    }
    await amounts.first().fill("1.5");
    await page.fill("dialog [name=memo]", "Case 7");
    await photograph("refund");
    await buttonNamed("Refund", "dialog").dblclick();
    await dialogSays("Refunded 1.50 usd to viewer:ann.");
    await press("Close");
    await shows("#recorded", /70\.00 usd6\.50 usd.*Case 7/s);
  },

  async "a refund whose answer is lost can't run twice, even after its dialog was closed"() {
    await lookUp("call-1:end");
    await press("Refund…");
    await intercept('"op":"refund"', async (route) => {
      await route.fetch();
      await route.abort();
    });
    await submit("dialog", { amount: "2.00" });
    await dialogSays("It is not known whether this went through");
    await page.unrouteAll();
    await press("Close");
    await shows("#recorded", "partly refunded");
    await press("Refund…");
    assert.ok(await page.locator("dialog [name=amount]").isDisabled());
    await press("Try again");
    await dialogSays("nothing ran twice");
    await press("Close");
    assert.deepEqual((await send({ op: "lookup", key: "call-1:end" })).remaining, [1050]);
  },

  async "a freeze waits for its confirmation"() {
    await press(ANN, "#recorded");
    await press("Freeze…");
    await page.keyboard.press("Enter");
    assert.equal((await stateOf(ANN)).frozen, "none");
    await press("Freeze…");
    await page.check("dialog [value=all]");
    await press("Freeze", "dialog");
    await dialogSays("The account is frozen");
    await press("Close");
    await shows("#blocks", "No money can leave it or reach it");
    await shows("#lines tbody tr:first-child", /configure console-freeze-.*by support/);
    await press("Unfreeze…");
    await press("Unfreeze", "dialog");
    await press("Close");
    await page.locator("#blocks p").waitFor({ state: "detached" });
    assert.equal((await stateOf(ANN)).frozen, "none");
  },

  async "users' text stays text, and large amounts stay exact"() {
    await findAccount("<img");
    await shows("#figures", "999,999,999,999,999,999");
    assert.equal(await textOf("#lines .memo"), MEMO);
    await photograph("large");
    await press(MARKUP, "#lines");
    await shows("#recorded", /999,999,999,999,999,999.*<b>=<i>/);
  },

  async "a token is offered only what it may do and see"() {
    await signIn(await addToken("tenant", { tenant: ["streamer:"] }));
    await shows("#hottest", /streamer:bo|No account/);
    assert.doesNotMatch(await textOf("body"), /viewer|Entries|Commands a second|Each account/);
    await findAccount("");
    await press("streamer:bo", "#matches");
    await shows("#lines", "transfer");
    assert.doesNotMatch(await textOf("body"), /viewer|gift-1|call-1/);
    await press("streamer:bonus");
    await press("Refund…");
    await press("Refund", "dialog");
    await dialogSays("Refunded 1.00 usd");
    await press("Close");
    await lookUp("gift-1");
    await shows("#lookup output", "Your token does not allow this");

    await signIn(await addToken("reader", { role: "read" }));
    await findAccount("fees");
    await shows("#figures", "29.70");
    assert.equal(await buttonNamed("Freeze…").count(), 0);
    await lookUp("gift-1");
    await shows("#recorded", "Paid");
    assert.equal(await buttonNamed("Refund…").count(), 0);

    await signIn(await addToken("lookups", { ops: ["lookup"] }));
    await lookUp("top-up-1");
    await shows("#recorded", "25,000 minor units");
    await lookUp("fee-hold");
    await shows("#recorded", "Part of it may have been charged");
    assert.equal(await textOf("nav"), "Keys");
  },

  async "the overview shows the archive and the clock"() {
    await control({ op: "set_flow", account_rate: 1000, accounts: { fees: 20_000 } });
    await signIn();
    await openOverview();
    await shows("#notices", "has a test clock");
    await shows("#storage", /Archiveto entry \d+/);
    await shows("#own-rates", "fees20,000");
    await shows("#latency-plot p", /p99 \d/);
    await photograph("overview");

    // The daemon is sound, so these are made by editing its answer.
    const troubles = { test_clock: 0, clock_skew_seconds: -7200, archive_problem: "the bucket is gone", disk_full_in_seconds: 600 };
    await intercept('"status"', async (route) => route.fulfill({ json: { ...await control({ op: "status" }), ...troubles } }));
    await poll();
    await shows("#notices", /archive is failing\. The bucket is gone.*stop in about 10 minutes.*2 hours behind.*set-clock TIME --rewind/);
  },

  async "under a retention, a key that is used again or too old is not taken for what it isn't"() {
    await page.unrouteAll();
    await send([
      { op: "retain", key: "keep", keys_ms: 1000 },
      { op: "open", account: "again" },
      { op: "credit", key: "twice", account: "again", amount: 5 },
      { op: "advance_clock", ms: DAY_MS },
      { op: "credit", key: "twice", account: "again", amount: 7 },
    ]);
    await findAccount("again");
    await page.locator("#lines tbody tr:last-child button", { hasText: "twice" }).click();
    await shows("#recorded", "This key has been used again");
    await press("twice", "#recorded");
    await shows("#recorded", /Credited, and not refunded.*again7/);

    // A lookup leaves out `remaining` once its entry has left the node.
    const { command, reply } = await send({ op: "lookup", key: "gift-1" });
    await intercept('"gift-1"', (route) => route.fulfill({ json: [{ status: "ok", command, reply }] }));
    await lookUp("gift-1");
    await shows("#recorded", "whether it was refunded is not known here");
  },
});
