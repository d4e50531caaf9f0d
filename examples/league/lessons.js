// @ts-check
// Sends finished lessons to the app's backend. Each gets its id at the tap, so that sending it again cannot count twice.
/** @import {Player} from "./api.js" */
import { BOARD, callAsPlayer } from "./api.js";
import { announce } from "./page.js";
import { scrollToMe } from "./players.js";
import { listOf, xp } from "./words.js";

/** @typedef {{xp: number, standings: {board: string, rank: number | null, passed: Player[]}[] | null}} Reply */

const MOST_AT_ONCE = 100;
const RETRY_MS = 2000;
/** Taps that are closer than this get one message. */
const BURST_MS = 3000;

/** @type {string[]} */
const unconfirmed = [];
/** @type {{xp: number, passed: Map<string, Player>}} */
let burst = { xp: 0, passed: new Map() };
let lastTap = 0;

/** @returns {boolean} */
export const isPlaying = () => unconfirmed.length > 0 || Date.now() - lastTap < BURST_MS;

/** @param {Reply} reply @returns {string} */
function addToBurst(reply) {
  // The answer to a repeat has no standing, and a hidden player's has no rank.
  const standing = reply.standings?.find(({ board }) => board === BOARD);
  burst.xp += reply.xp;
  for (const rival of standing?.passed ?? []) burst.passed.set(rival.user_id, rival);
  if (burst.passed.size > 0) return `+${xp(burst.xp)}! You passed ${listOf([...burst.passed.values()])}.`;
  return `+${xp(burst.xp)}!${standing?.rank ? ` You are #${standing.rank}.` : ""}`;
}

/** @returns {Promise<void>} */
async function sendAll() {
  while (unconfirmed.length > 0) {
    const ids = unconfirmed.slice(0, MOST_AT_ONCE);
    try {
      announce(addToBurst(await callAsPlayer("lessons", { ids })));
    } catch {
      announce("Not saved yet. Trying again…");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (0.5 + Math.random())));
      continue;
    }
    unconfirmed.splice(0, ids.length);
  }
  setTimeout(scrollToMe, 900);
}

/** The button is never disabled, which would drop taps and the keyboard's focus. @returns {void} */
export function finishLesson() {
  const isIdle = unconfirmed.length === 0;
  if (!isPlaying()) burst = { xp: 0, passed: new Map() };
  lastTap = Date.now();
  unconfirmed.push(crypto.getRandomValues(new BigUint64Array(1))[0].toString(36));
  if (isIdle) sendAll();
}
