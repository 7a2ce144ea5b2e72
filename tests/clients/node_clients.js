// Drives the daemon with ioredis and node-redis, over TLS. The arguments are its port and the
// certificate's file.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Redis from "ioredis";
import { createClient } from "redis";

const [port, ca] = [Number(process.argv[2]), readFileSync(process.argv[3])];
const login = { username: "shop", password: process.env.HOTLEDGER_TOKEN };

async function shop(account, call) {
  assert.deepEqual(await call("OPEN", account), ["ok", 0, 0]);
  assert.deepEqual(await call("CREDIT", account, "100", `${account}-in`), ["ok", 100, 0]);
  const sales = await Promise.all(
    Array.from({ length: 300 }, (_, i) => call("DEDUCT", account, "1", `${account}-${i % 150}`)));
  assert.deepEqual(sales[0], ["ok", 99, 0]);
  assert.deepEqual(sales[100], ["insufficient_funds", null, 0]);
  assert.deepEqual(sales[150], ["ok", 99, 1]);
  assert.equal(JSON.parse(await call("LEDGER", JSON.stringify({ op: "balance", account }))).accounts[0].version, 101);
  await assert.rejects(call("EVAL", "return 1", "0"), /DEDUCT account amount key/);
}

const io = new Redis({ host: "127.0.0.1", port, tls: { ca }, ...login, connectionName: "checkout", db: 0 });
await shop("ioredis", (...words) => io.call(...words));
await io.quit();

for (const RESP of [2, 3]) {
  const client = createClient({ RESP, socket: { host: "127.0.0.1", port, tls: true, ca }, ...login, name: "checkout" });
  await client.connect();
  await shop(`node-redis-${RESP}`, (...words) => client.sendCommand(words));
  await client.close();
}
