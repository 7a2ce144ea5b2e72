// Drives the daemon with Valkey GLIDE. The arguments are its port and the published script.

import assert from "node:assert/strict";
import { Batch, GlideClient, ProtocolVersion, Script } from "@valkey/valkey-glide";

for (const protocol of [ProtocolVersion.RESP2, ProtocolVersion.RESP3]) {
  const client = await GlideClient.createClient({
    addresses: [{ host: "127.0.0.1", port: Number(process.argv[2]) }],
    credentials: { password: process.env.HOTLEDGER_TOKEN },
    clientName: "checkout",
    protocol,
    requestTimeout: 30000,
    advancedConfiguration: { connectionTimeout: 30000 },
  });
  const account = `glide-${protocol}`;
  assert.deepEqual(await client.customCommand(["OPEN", account]), ["ok", 0, 0]);
  assert.deepEqual(await client.fcall("credit", [account], ["10", `${account}-in`]), ["ok", 10, 0]);

  const script = new Script(`  ${process.argv[3]}`);
  const call = { keys: [account], args: ["deduct", "1", `${account}-1`] };
  assert.deepEqual(await client.invokeScript(script, call), ["ok", 9, 0]);
  script.release();

  const batch = (atomic) => new Batch(atomic).customCommand(["DEDUCT", account, "2", `${account}-2`]);
  await assert.rejects(client.exec(batch(true), true), /no transactions/);
  assert.deepEqual(await client.exec(batch(false), true), [["ok", 7, 0]]);
  client.close();
}
