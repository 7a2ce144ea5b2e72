// Finds the leader with the Sentinel support of ioredis and node-redis. The arguments are the
// nodes' addresses. For each line of input, both deduct 1, and it prints their statuses.

import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import Redis from "ioredis";
import { createSentinel } from "redis";

const nodes = process.argv.slice(2).map((address) => address.split(":")).map(([host, port]) => ({ host, port: Number(port) }));
const [name, password] = ["hotledger", process.env.HOTLEDGER_TOKEN];

const io = new Redis({ name, sentinels: nodes, password, failoverDetector: true });
// ioredis gives up for good if a new master is announced while it is reconnecting.
io.on("end", () => io.connect().catch(console.error));
// By default node-redis redials a dead master for ever, instead of asking a sentinel again.
const nodeClientOptions = { password, socket: { reconnectStrategy: false } };
const official = createSentinel({ name, sentinelRootNodes: nodes, nodeClientOptions });
const print = console.log;
console.log = console.error; // node-redis logs failed attempts there.
for (const client of [io, official]) client.on("error", (error) => console.error(error));
await official.connect();

async function deduct(call, key) {
  const deadline = Date.now() + 30000;
  let status;
  for (let attempt = 0; Date.now() < deadline && status !== "ok"; ++attempt) {
    if (attempt > 0) await setTimeout(100);
    const answer = call(["DEDUCT", "a", "1", key]).then((reply) => reply[0], String);
    status = await Promise.race([answer, setTimeout(5000, "timed out", { ref: false })]);
  }
  return status;
}

for await (const line of createInterface({ input: process.stdin })) {
  print(
    await deduct((words) => io.call(...words), `ioredis-${line}`),
    await deduct((words) => official.sendCommand(false, words), `node-redis-${line}`));
}
process.exit();
