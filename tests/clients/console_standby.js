// The console of a standby. The further arguments are the leader's address and the URL of its console.

import assert from "node:assert/strict";
import { findAccount, lookUp, moreArguments, openOverview, page, photograph, run, shows, signIn, submit, textOf } from "./console.js";

const [leader, leaderUrl] = moreArguments;

run({
  async "a standby names its leader"() {
    await signIn();
    await shows("#notices", `open the console of the leader, which is the node ${leader}`);
    await shows("#node", /Rolestandby.*Behind\d+ entries/);
    await photograph("standby");
  },

  async "it never says that a key or an account is unknown, and changes no limit"() {
    await lookUp("order-1");
    await shows("#lookup output", leader);
    assert.equal(await textOf("#recorded"), "");
    await findAccount("ann");
    await shows("#search output", leader);
    await openOverview();
    await submit("#flow", { rate: "5" });
    await shows("#rate-limits output", leader);
  },

  async "the leader says that it leads"() {
    await page.goto(leaderUrl);
    await signIn();
    await shows("#node", `RoleleaderThis node${leader}`);
  },
});
