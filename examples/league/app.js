// @ts-check
// A player's league screen. It reads Weekboard with a player token, and leaves the lesson to the app's own backend.
import { poll, stream } from "./live.js";

/**
 * @typedef {{name?: string, avatar?: string, hue?: number}} Profile
 * @typedef {{rank: number | null, user_id: string, points: number, outcome?: string, profile?: Profile}} Entry
 * @typedef {{name: string, level: number, promote_rank: number | null, provisional: boolean}} League
 * @typedef {{period: {label: string, starts_at: string, ends_at: string}, league: League, me: Entry, entries: Entry[]}} Ranking
 * @typedef {{board: string, rank: number, points: number, points_before: number | null, passed: Entry[]}} Overtaking
 */

const BOARD = "league";
const API = `/v1/boards/${BOARD}`;
/** By level. */
const HUES = [24, 220, 42, 155, 8, 34, 190, 262, 208, 300];
const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;

/** @param {string} id @returns {HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {Entry} entry @returns {string} */
const nameOf = (entry) => entry.profile?.name ?? entry.user_id;

/** @param {string} url @param {RequestInit} options @returns {Promise<any>} */
async function call(url, options = {}) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

let login = { token: "", renewAt: 0 };

/** @returns {Promise<string>} */
async function getToken() {
  if (Date.now() > login.renewAt) login = { token: (await call("token")).token, renewAt: Date.now() + 600_000 };
  return login.token;
}

/** @param {string} url @param {string} method @returns {Promise<any>} */
const callAsPlayer = async (url, method = "GET") =>
  call(url, { method, headers: { Authorization: `Bearer ${await getToken()}` } });

/** @type {Map<string, HTMLElement>} */
const rows = new Map();
/** @type {Ranking | undefined} */
let shown;

/** @param {Entry} entry @param {boolean} isMe @returns {HTMLElement} */
function rowOf(entry, isMe) {
  const template = /** @type {HTMLTemplateElement} */ (byId("player")).content.children[0];
  const row = rows.get(entry.user_id) ?? /** @type {HTMLElement} */ (template.cloneNode(true));
  const [rank, avatar, name, points] = row.children;
  const score = `${entry.points.toLocaleString()} XP`;
  if (points.textContent && points.textContent !== score && !isCalm) {
    points.animate({ transform: ["scale(1.3)", "none"] }, { duration: 600, easing: "ease-out" });
  }
  rank.textContent = String(entry.rank);
  avatar.textContent = entry.profile?.avatar ?? [...nameOf(entry)][0];
  name.textContent = isMe ? "You" : nameOf(entry);
  points.textContent = score;
  row.className = `${entry.outcome} place-${entry.rank}${isMe ? " me" : ""}`;
  row.style.setProperty("--avatar", String(entry.profile?.hue ?? 220));
  rows.set(entry.user_id, row);
  return row;
}

/** @param {string} outcome @param {string} text @returns {HTMLElement} */
const line = (outcome, text) =>
  Object.assign(document.createElement("li"), { className: `line ${outcome}`, textContent: text });

/** @param {Ranking} ranking @returns {void} */
function showPlayers({ entries, me }) {
  const tops = new Map([...rows.values()].filter((row) => row.isConnected).map((row) => [row, row.offsetTop]));
  const items = entries.flatMap((entry, index) => [
    ...(entry.outcome === "demoted" && entries[index - 1]?.outcome !== "demoted"
      ? [line("demoted", "Demotion zone")]
      : []),
    rowOf(entry, entry.user_id === me.user_id),
    ...(entry.outcome === "promoted" && entries[index + 1]?.outcome !== "promoted"
      ? [line("promoted", "Promotion zone")]
      : []),
  ]);
  byId("players").replaceChildren(...items);
  // Each row glides from where it was.
  for (const [row, top] of isCalm ? [] : tops) {
    const from = `translateY(${top - row.offsetTop}px)`;
    if (top !== row.offsetTop) row.animate({ transform: [from, "none"] }, { duration: 500, easing: "ease-in-out" });
  }
}

/** @param {Ranking} ranking @returns {string} */
function goal({ league, me }) {
  if (me.rank === null) return "Finish a lesson to join this week";
  if (league.provisional) return "Last week is still being counted";
  return league.promote_rank ? `The top ${league.promote_rank} move up a league` : "You are in the highest league";
}

/** @param {Ranking} ranking @returns {void} */
function show(ranking) {
  const before = shown;
  shown = ranking;
  document.body.style.setProperty("--hue", String(HUES[ranking.league.level % HUES.length]));
  byId("league").textContent = `${ranking.league.name} league`;
  byId("goal").textContent = goal(ranking);
  showPlayers(ranking);
  showCountdown();
  if (!before) scrollToMe();
  if (before?.period.label !== ranking.period.label || before.league.provisional !== ranking.league.provisional) {
    showLastWeek();
  }
}

/** @returns {void} */
function scrollToMe() {
  document.querySelector(".me")?.scrollIntoView({ block: "center", behavior: isCalm ? "instant" : "smooth" });
}

/** @returns {void} */
function showCountdown() {
  if (!shown) return;
  const seconds = Math.max(0, (Date.parse(shown.period.ends_at) - Date.now()) / 1000);
  const [d, h, m, s] = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  byId("countdown").textContent = d > 0 ? `${d}d ${h}h ${m}m left` : `${h}h ${m}m ${s}s left`;
  byId("countdown").hidden = false;
}

/** @returns {Promise<void>} */
async function showLastWeek() {
  const history = await callAsPlayer(`${API}/history?limit=1`).catch(() => void setTimeout(showLastWeek, 10_000));
  const last = history?.periods[0];
  byId("last-week").hidden = !last?.me.rank;
  if (!last) return;
  const isLastWeek = last.period.ends_at === shown?.period.starts_at;
  const outcome = last.me.outcome === "stays" ? "" : `, ${last.me.outcome}`;
  byId("last-week").textContent = `Last ${isLastWeek ? "week" : "time"}: #${last.me.rank}${outcome}`;
}

/** @param {Overtaking} standing @returns {string} */
function news({ points, points_before, rank, passed }) {
  const names = passed.slice(0, passed.length > 3 ? 2 : 3).map(nameOf);
  if (passed.length > names.length) names.push(`${passed.length - names.length} others`);
  const move = names.length ? `You passed ${new Intl.ListFormat("en").format(names)}.` : `You are #${rank}.`;
  return `+${points - (points_before ?? 0)} XP! ${move}`;
}

let newsTimer = 0;

/** @returns {Promise<void>} */
async function finishLesson() {
  byId("lesson").toggleAttribute("disabled", true);
  try {
    /** @type {{standings: Overtaking[] | null}} */
    const { standings } = await callAsPlayer("lessons", "POST");
    const standing = standings?.find(({ board }) => board === BOARD);
    byId("news").textContent = standing ? news(standing) : "Lesson finished.";
    setTimeout(scrollToMe, 900);
  } catch {
    byId("news").textContent = "The lesson was not confirmed. Check your connection.";
  }
  byId("lesson").toggleAttribute("disabled", false);
  clearTimeout(newsTimer);
  newsTimer = setTimeout(() => byId("news").replaceChildren(), 6000);
}

byId("lesson").addEventListener("click", finishLesson);
setInterval(showCountdown, 1000);

// While the stream is down, as behind a proxy that holds it back, polling takes over.
const source = { url: `${API}/ranking`, getToken };
/** @type {AbortController | undefined} */
let polling;
stream({
  ...source,
  signal: new AbortController().signal,
  show(ranking) {
    polling?.abort();
    polling = undefined;
    byId("connection").hidden = true;
    show(ranking);
  },
  lost() {
    if (polling) return;
    polling = new AbortController();
    byId("connection").hidden = false;
    poll({ ...source, show, signal: polling.signal });
  },
});
