// Uses the types that openapi-typescript generates from docs/openapi.json. The test copies this
// file beside them, checks it with tsc, and then calls `shop`.

import createClient from "openapi-fetch";

/**
 * @param {unknown} actual
 * @param {unknown} expected
 */
function expect(actual, expected) {
  if (actual !== expected) throw new Error(`expected ${expected}, but got ${actual}`);
}

/**
 * @param {string} baseUrl
 * @param {string} token
 */
export async function shop(baseUrl, token) {
  /** @type {import("openapi-fetch").Client<import("./hotledger.js").paths>} */
  const { GET, POST } = createClient({ baseUrl, headers: { Authorization: `Bearer ${token}` } });
  const account = "alice";
  expect((await GET("/readyz")).data?.status, "ok");

  const batch = await POST("/v1/commands", {
    body: [
      { op: "open", account },
      { op: "credit", key: "top-up", account, amount: 100 },
      { op: "hold", key: "ride", legs: [{ from: account, to: "@outside", amount: 50 }], ttl_ms: 60000 },
    ],
  });
  expect(batch.data?.[2].accounts?.[0].available, 50);

  const fare = await POST("/v1/commands/capture", { body: { op: "capture", key: "fare", hold: "ride", amounts: [40] } });
  expect(fare.data?.accounts?.[0].balance, 60);

  const refused = await POST("/v1/commands/deduct", { body: { op: "deduct", key: "tip", account, amount: 61 } });
  expect(refused.error?.status, "insufficient_funds");

  const { data } = await POST("/v1/commands/lookup", { body: { op: "lookup", key: "top-up" } });
  expect(data?.command?.op === "credit" && data.command.amount, 100);

  const signUp = await POST("/v1/commands/atomic", {
    body: {
      op: "atomic",
      key: "sign-up",
      tags: { plan: "pro" },
      commands: [
        { op: "open", account: "bob" },
        { op: "credit", account: "bob", amount: 5, priority: 1 },
        { op: "configure", account: "bob", window: "month", window_amount: 3 },
      ],
    },
  });
  expect(signUp.data?.replies?.[1].accounts?.[0].balance, 5);
  const statement = await POST("/v1/commands/statement", { body: { op: "statement", account: "bob" } });
  expect(statement.data?.lines?.[0].tags?.plan, "pro");

  // @ts-expect-error A read can't be a step.
  const mixed = await POST("/v1/commands/atomic", { body: { op: "atomic", key: "mixed", commands: [{ op: "balance", account }] } });
  expect(mixed.error?.status, "invalid");

  // @ts-expect-error The types must catch a missing amount, as the daemon does.
  const invalid = await POST("/v1/commands/deduct", { body: { op: "deduct", key: "none", account } });
  expect(invalid.error?.status, "invalid");
}
