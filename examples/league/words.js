// @ts-check
// What the screen says about players and their standing.
/** @import {Player, Ranking} from "./api.js" */

const segmenter = new Intl.Segmenter();
/** @param {string} text @returns {string[]} */
const letters = (text) => Array.from(segmenter.segment(text), ({ segment }) => segment);

/** @param {number} points @returns {string} */
export const xp = (points) => `${points.toLocaleString()}\u00a0XP`;

/** @param {Player} player @returns {string} */
export function nameOf({ profile, user_id }) {
  const name = profile?.name;
  return ((typeof name === "string" || typeof name === "number") && String(name).trim()) || user_id;
}

/** An emoji, or else the name's first letter. @param {Player} player @returns {string} */
export function avatarOf(player) {
  const avatar = player.profile?.avatar;
  return typeof avatar === "string" && letters(avatar).length === 1 ? avatar : letters(nameOf(player))[0];
}

/** For a sentence, whose order a right-to-left name must not change. @param {Player[]} players @returns {string} */
export function listOf(players) {
  const names = players.slice(0, players.length > 2 ? 1 : 2).map((player) => {
    const name = letters(nameOf(player));
    return `\u2068${name.length > 20 ? `${name.slice(0, 19).join("")}…` : name.join("")}\u2069`;
  });
  if (players.length > 2) names.push(`${players.length - 1} others`);
  return names.join(" and ");
}

/** A hidden player has points and no rank. @param {Ranking} ranking @returns {boolean} */
export const hasJoined = ({ me }) => me.rank !== null || me.points !== 0;

/** @param {Ranking} ranking @returns {string} */
export function goal(ranking) {
  const { league, me } = ranking;
  if (me.opted_out) return "You have left the leagues";
  if (!hasJoined(ranking)) return "Finish a lesson to join this week";
  if (me.rank === null) return `You have ${xp(me.points)}, and are not ranked`;
  if (league.provisional) return "Last week is still being counted";
  if (!league.promote_rank) return "You are in the highest league";
  // Early in the week, the line is the league's minimum, which the last of the top has yet to reach.
  const line = league.promote_points ?? 0;
  const isMinimum = ranking.entries[league.promote_rank - 1]?.points < line;
  return `The top ${league.promote_rank} ${isMinimum ? `with ${xp(line)} or more move up` : "move up a league"}`;
}

/** How far the player is from each line; empty where there is none. @param {Ranking} ranking @returns {string[]} */
export function distances({ league, me: { rank, points, outcome }, entries }) {
  if (rank === null) return ["", ""];
  const { promote_points: up, stay_points: down, promote_rank, demote_rank } = league;
  /** A rival who holds the last place above a line must be passed, and a league's minimum only reached. */
  const missing = (/** @type {number} */ line, /** @type {number} */ lastRank) =>
    xp(Math.max(1, line - points + Number(rank > lastRank && entries[lastRank - 1]?.points === line)));
  const above = (/** @type {number} */ line, /** @type {string} */ name) =>
    points > line ? `${xp(points - line)} above the ${name} line` : `Just above the ${name} line`;
  const [lastUp, lastSafe] = [promote_rank ?? 0, (demote_rank ?? Number.POSITIVE_INFINITY) - 1];
  return [
    up === null ? "" : outcome === "promoted" ? above(up, "promotion") : `${missing(up, lastUp)} to move up`,
    down === null ? "" : outcome === "demoted" ? `${missing(down, lastSafe)} to stay` : above(down, "demotion"),
  ];
}

/** @param {number} milliseconds @returns {string} */
export function timeLeft(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [d, h, m, s] = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  return d > 0 ? `${d}d ${h}h ${m}m left` : `${h}h ${m}m ${s}s left`;
}
