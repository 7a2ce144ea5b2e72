// The console of a daemon that has TLS and a full disk. Its account "ann" was credited 750 under the key "top-up".

import assert from "node:assert/strict";
import { findAccount, page, photograph, press, run, shows, signIn } from "./console.js";

run({
  async "a full disk is named, and reads still work"() {
    assert.match(page.url(), /^https:/);
    await signIn();
    await shows("#notices", /The disk is full, with [\d.]+ MB left\. New writes are refused/);
    await findAccount("ann");
    await shows("#figures", "750");
  },

  async "a refund says that it changed nothing, and can be tried again"() {
    await press("top-up");
    await press("Refund…");
    await press("Refund", "dialog");
    await shows("dialog output", /Nothing was changed.*nothing was recorded/);
    await shows("dialog button", "Try again");
    assert.ok(await page.locator("dialog [name=amount]").isEnabled());
    await photograph("full-disk");
  },
});
