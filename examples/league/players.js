// @ts-check
// The group's rows, its two lines, and who has passed the player.
/** @import {Entry, Ranking} from "./api.js" */
import { byId, isCalm } from "./page.js";
import { avatarOf, nameOf, xp } from "./words.js";

/** @type {Record<string, [string, string]>} */
const MOVES = { promoted: ["▲", "moves up"], demoted: ["▼", "moves down"] };

/** @type {Map<string, HTMLElement>} */
let rows = new Map();
/** Those who have passed the player, for as long as they stay ahead. @type {Set<string>} */
let passers = new Set();
/** @type {{place: string, behind: string[]}} */
let standing = { place: "", behind: [] };

/** @param {Entry} entry @param {boolean} isMe @returns {HTMLElement} */
function rowOf(entry, isMe) {
  const template = /** @type {HTMLTemplateElement} */ (byId("player")).content.children[0];
  const row = rows.get(entry.user_id) ?? /** @type {HTMLElement} */ (template.cloneNode(true));
  const [rank, avatar, name, passed, points, arrow, move] = row.querySelectorAll("[data-part]");
  if (points.textContent && points.textContent !== xp(entry.points) && !isCalm) {
    points.animate({ transform: ["scale(1.3)", "none"] }, { duration: 600, easing: "ease-out" });
  }
  rank.textContent = String(entry.rank);
  avatar.textContent = avatarOf(entry);
  name.textContent = isMe ? "You" : nameOf(entry);
  passed.textContent = passers.has(entry.user_id) ? "passed you" : "";
  points.textContent = xp(entry.points);
  [arrow.textContent, move.textContent] = MOVES[entry.outcome ?? ""] ?? ["", ""];
  row.className = `${entry.outcome} place-${entry.rank}${isMe ? " me" : ""}`;
  row.ariaCurrent = isMe ? "true" : null;
  row.style.setProperty("--avatar", String(Number(entry.profile?.hue) || 220));
  return row;
}

/** A screen reader is told by each row instead. @param {string} outcome @param {string} text @returns {HTMLElement} */
const line = (outcome, text) =>
  Object.assign(document.createElement("li"), { className: `line ${outcome}`, textContent: text, ariaHidden: "true" });

/**
 * Compares with the last ranking that this device showed, even on an earlier visit.
 * @param {Ranking} ranking @returns {Entry[]} All who have passed the player, nearest first, if any of them is new.
 */
export function findPassers({ period, group, me, entries }) {
  const ahead = entries.filter(({ rank }) => me.rank !== null && Number(rank) < me.rank);
  const behind = entries.filter((entry) => me.rank !== null && !ahead.includes(entry)).map(({ user_id }) => user_id);
  const place = `${me.user_id} ${period.label} ${group?.id}`;
  let before = standing;
  standing = { place, behind };
  try {
    before = before.place ? before : JSON.parse(localStorage.getItem("standing") ?? "{}");
    localStorage.setItem("standing", JSON.stringify(standing));
  } catch {
    // Where storage is blocked, only this visit is remembered.
  }
  const fresh = ahead.filter(({ user_id }) => before.place === place && before.behind.includes(user_id));
  const all = ahead.filter((entry) => fresh.includes(entry) || passers.has(entry.user_id));
  passers = new Set(all.map(({ user_id }) => user_id));
  return fresh.length > 0 ? all.reverse() : [];
}

/** @param {Ranking} ranking @returns {void} */
export function showPlayers({ entries, me }) {
  const tops = [...rows.values()].map((row) => ({ row, top: row.offsetTop }));
  rows = new Map(entries.map((entry) => [entry.user_id, rowOf(entry, entry.user_id === me.user_id)]));
  const items = [...rows.values()].flatMap((row, index) => {
    const [above, own, below] = [-1, 0, 1].map((step) => entries[index + step]?.outcome);
    return [
      ...(own === "demoted" && above !== own ? [line(own, "▼ Those below move down")] : []),
      row,
      ...(own === "promoted" && below !== own ? [line(own, "▲ Those above move up")] : []),
    ];
  });
  byId("players").replaceChildren(...items);
  // Each row glides from where it was.
  for (const { row, top } of isCalm ? [] : tops) {
    const from = `translateY(${top - row.offsetTop}px)`;
    if (top !== row.offsetTop) row.animate({ transform: [from, "none"] }, { duration: 500, easing: "ease-in-out" });
  }
}

/** The player's own row sticks to the edge, so only a neighbour says where it belongs. @returns {void} */
export function scrollToMe() {
  const me = document.querySelector(".me");
  const neighbour = me?.previousElementSibling ?? me?.nextElementSibling ?? me;
  neighbour?.scrollIntoView({ block: "center", behavior: isCalm ? "instant" : "smooth" });
}
