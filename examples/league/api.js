// @ts-check
// Calls to Weekboard and to the app's own backend, which hands out the player's token.

/**
 * A profile is whatever the backend stored, so nothing in it is trusted to have its type.
 * @typedef {{name?: unknown, avatar?: unknown, hue?: unknown}} Profile
 * @typedef {{user_id: string, profile?: Profile | null}} Player
 * @typedef {Player & {rank: number | null, points: number, outcome?: string, opted_out?: boolean}} Entry
 * @typedef {{name: string, level: number, provisional: boolean, promote_rank: number | null, demote_rank: number | null}} Level
 * @typedef {Level & {promote_points: number | null, stay_points: number | null}} League
 * @typedef {{label: string, starts_at: string, ends_at: string, final: boolean}} Period
 * @typedef {{period: Period, group: {id: number, players: number}, league: League, me: Entry}} Result
 * @typedef {Omit<Result, "group"> & {group: Result["group"] | null, entries: Entry[]}} Ranking
 */

export const BOARD = "league";
export const API = `/v1/boards/${BOARD}`;

let login = { token: "", renewAt: 0, clockOffset: 0 };

/** @param {string} url @param {RequestInit} options @returns {Promise<any>} */
async function call(url, options = {}) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(10_000) });
  if (response.status === 401) login.renewAt = 0;
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

/** @returns {Promise<void>} */
export async function logIn() {
  const { token, now } = await call("token");
  login = { token, renewAt: Date.now() + 600_000, clockOffset: Date.parse(now) - Date.now() };
}

/** @returns {Promise<string>} */
export async function getToken() {
  if (Date.now() > login.renewAt) await logIn();
  return login.token;
}

/** The server's time, since a phone's may be wrong. @returns {number} */
export const now = () => Date.now() + login.clockOffset;

/** Posts `body`, if there is one. @param {string} url @param {unknown} [body] @returns {Promise<any>} */
export async function callAsPlayer(url, body) {
  const headers = { Authorization: `Bearer ${await getToken()}`, "Content-Type": "application/json" };
  return call(url, body === undefined ? { headers } : { method: "POST", headers, body: JSON.stringify(body) });
}
