// A weekly league through the client that openapi-typescript and openapi-fetch make. See docs/api.md.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./weekboard.js";

const headers = { Authorization: `Bearer ${process.env.WEEKBOARD_ADMIN_KEY}` };
const api = createClient<paths>({ baseUrl: process.env.WEEKBOARD_URL, headers });
const path = { board: "typescript" };
const kind = "typescript";

const leagues = [{ name: "bronze", promote: 10 }, { name: "silver" }];
const settings = { kinds: [kind], groups_per_wave: 1, close_after: 0, leagues, notify_every: 1 };
const board = await api.PUT("/v1/boards/{board}", { params: { path }, body: settings });
assert.equal(board.data?.group_size, 30);
const patched = await api.PATCH("/v1/boards/{board}", { params: { path }, body: { keep_periods: 8 } });
assert.equal(patched.data?.leagues?.[1]?.name, "silver");
await api.PUT("/v1/users/{id}/profile", { params: { path: { id: "owl" } }, body: { name: "Owl" } });

// Last week has closed, so its events count only once it is reopened.
const occurred_at = new Date(Date.now() - 7 * 86_400_000).toISOString();
const history: components["schemas"]["Event"][] = [
  { event_id: "1", user_id: "owl", kind, amount: 50, occurred_at, metadata: { lesson: "verbs" } },
  { event_id: "1", user_id: "fox", kind, amount: 40, occurred_at },
];
assert.equal((await api.POST("/v1/events", { body: history })).data?.late, 2);
const order = { from: "previous", to: "previous", reopen: true };
const id = (await api.POST("/v1/boards/{board}/rebuilds", { params: { path }, body: order })).data?.id;
assert(id);
while (!(await api.GET("/v1/jobs/{id}", { params: { path: { id } } })).data?.finished_at) await sleep(100);

const query = { period: "previous", final: true, max_rank: 1, min_points: 1 };
const prizes = await api.GET("/v1/boards/{board}/standings.json", { params: { path, query } });
assert.deepEqual(
  prizes.data?.map((row) => [row.user_id, row.outcome]),
  [["owl", "promoted"]],
);

const lesson = await api.POST("/v1/events", {
  params: { query: { return: "standings" } },
  body: [{ event_id: "2", user_id: "owl", kind, amount: 15 }],
});
assert.equal(lesson.data?.standings?.find((item) => item.board === path.board)?.rank, 1);

const params = { path, query: { user_id: "owl" } };
const ranking = await api.GET("/v1/boards/{board}/ranking", { params });
assert.equal(ranking.data?.league?.name, "silver");
assert.equal(ranking.data.me?.profile?.name, "Owl");
const header = { "If-None-Match": ranking.response.headers.get("ETag") ?? "" };
assert.equal((await api.GET("/v1/boards/{board}/ranking", { params: { ...params, header } })).response.status, 304);

// The two pass each other in turn, until the feed tells of it.
await api.POST("/v1/boards/{board}/placements", { params: { path }, body: [{ user_id: "fox", league: "silver" }] });
let feed = (await api.GET("/v1/boards/{board}/notifications", { params: { path } })).data;
for (let number = 4; number < 24 && !feed?.notifications.length; number++) {
  const user_id = number % 2 ? "owl" : "fox";
  await api.POST("/v1/events", { body: [{ event_id: `${number}`, user_id, kind, amount: 2 ** number }] });
  await sleep(1000);
  feed = (await api.GET("/v1/boards/{board}/notifications", { params: { path, query: { after: feed?.next } } })).data;
}
const item = feed?.notifications[0];
assert.deepEqual([item?.user_id, item?.passed_by[0]?.user_id].sort(), ["fox", "owl"]);

const missing = await api.GET("/v1/boards/{board}", { params: { path: { board: "nowhere" } } });
assert.equal(missing.error?.code, "not_found");
console.log("The TypeScript client works.");
