// @ts-check
// A player's league screen. It reads Weekboard with a player token, and leaves the lessons to the app's own backend.
/** @import {Ranking} from "./api.js" */
import { API, getToken, logIn, now } from "./api.js";
import { finishLesson, isPlaying } from "./lessons.js";
import { poll, stream } from "./live.js";
import { announce, byId, setText, tint } from "./page.js";
import { findPassers, scrollToMe, showPlayers } from "./players.js";
import { followResult, openResult } from "./result.js";
import { distances, goal, hasJoined, listOf, timeLeft } from "./words.js";

/** @type {Ranking | undefined} */
let shown;

/** @param {Ranking} ranking @returns {void} */
function show(ranking) {
  const before = shown;
  shown = ranking;
  const { league, period } = ranking;
  const [up, down] = distances(ranking);
  tint(document.body, league.level);
  setText("league", `${league.name} league`);
  setText("so-far", league.provisional ? "so far" : "");
  setText("goal", goal(ranking));
  setText("up", up);
  setText("down", down);
  setText("connection", "");
  showCountdown();

  const passers = findPassers(ranking);
  showPlayers(ranking);
  if (passers.length > 0 && !isPlaying()) announce(`${listOf(passers)} passed you.`);

  // The card fills the screen until the week's first lesson.
  if (!before || hasJoined(before) !== hasJoined(ranking)) {
    openResult(!hasJoined(ranking));
    scrollToMe();
  }
  // A test clock may have jumped.
  if (before && before.period.label !== period.label) logIn().catch(console.warn);
  if (before?.period.label !== period.label || before.league.level !== league.level) followResult(ranking);
}

/** @returns {void} */
function showCountdown() {
  if (shown) setText("countdown", timeLeft(Date.parse(shown.period.ends_at) - now()));
}

/** @param {unknown} error @returns {void} */
function giveUp(error) {
  console.error(error);
  setText("connection", "The league cannot be shown");
}

byId("lesson").addEventListener("click", finishLesson);
byId("last-week").addEventListener("click", () => openResult(Boolean(byId("result").hidden)));
addEventListener("resize", scrollToMe);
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
    show(ranking);
  },
  lost() {
    if (polling) return;
    polling = new AbortController();
    const lost = () => setText("connection", "Reconnecting…");
    poll({ ...source, show, lost, signal: polling.signal }).catch(giveUp);
  },
}).catch(giveUp);
