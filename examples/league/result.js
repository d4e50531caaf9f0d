// @ts-check
// The card with the player's last result. Until that week is final, late events can still change it.
/** @import {Ranking, Result} from "./api.js" */
import { API, callAsPlayer } from "./api.js";
import { byId, setText, tint } from "./page.js";
import { xp } from "./words.js";

const FOLLOW_MS = 3000;
/** @type {Record<string, {step: number, words: string}>} */
const OUTCOMES = {
  promoted: { step: 1, words: "Promoted to" },
  stays: { step: 0, words: "Staying in" },
  demoted: { step: -1, words: "Demoted to" },
};

/** Each call of `followResult` ends the one before. */
let turns = 0;

/** @param {string} path @returns {Promise<any>} */
const read = (path) => callAsPlayer(`${API}/${path}`);

/** @param {Result} last @param {{name: string}[]} leagues @param {Ranking} ranking @returns {void} */
function draw({ period, group, league, me }, leagues, ranking) {
  const { step, words } = OUTCOMES[me.outcome ?? "stays"];
  const when = period.ends_at === ranking.period.starts_at ? "Last week" : "Last time";
  const soFar = period.final ? "" : " so far";
  const place = me.rank === null ? "not ranked" : `#${me.rank}`;
  setText("last-week", `${when}${soFar}: ${place}${step ? `, ${me.outcome}` : ""}`);
  setText("result-when", `${when}${soFar}`);
  setText("result-words", words);
  setText("result-league", (leagues[league.level + step] ?? league).name);
  const rank =
    me.rank === null ? "You were not ranked" : `You ${soFar ? "are" : "finished"} #${me.rank} of ${group.players}`;
  setText("result-rank", `${rank}, with ${xp(me.points)}.`);
  setText("result-note", period.final ? "" : "Late lessons are still coming in, so this may change.");
  const isNew = !byId("result").className;
  byId("result").className = `${me.outcome}${period.final ? " final" : ""}`;
  tint(byId("result"), league.level + step);
  if (isNew) byId("result").scrollIntoView({ block: "nearest" });
}

/** Shows the result, and asks again until it is final. @param {Ranking} ranking @returns {Promise<void>} */
export async function followResult(ranking) {
  const turn = ++turns;
  byId("result").removeAttribute("class");
  while (turn === turns) {
    try {
      const [{ periods }, { leagues }] = await Promise.all(["history?limit=1", "leagues"].map(read));
      /** @type {Result | undefined} */
      const last = periods[0];
      if (turn === turns && last?.league) draw(last, leagues, ranking);
      if (last?.period.final !== false) return;
    } catch (error) {
      console.warn(error);
    }
    await new Promise((resolve) => setTimeout(resolve, FOLLOW_MS * (0.5 + Math.random())));
  }
}

/** @param {boolean} isOpen @returns {void} */
export function openResult(isOpen) {
  byId("result").hidden = !isOpen;
  byId("last-week").ariaExpanded = String(isOpen);
  if (isOpen) byId("result").scrollIntoView({ block: "nearest" });
}
