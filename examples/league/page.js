// @ts-check
// What all parts of the screen share.

export const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
/** By level. */
const HUES = [24, 220, 42, 155, 8, 34, 190, 262, 208, 300];

/** @param {string} id @returns {HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Shows an element with this text, or hides it. @param {string} id @param {string} text @returns {void} */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = !text;
}

/** @param {HTMLElement} element @param {number} level @returns {void} */
export const tint = (element, level) => element.style.setProperty("--hue", String(HUES[level % HUES.length]));

let newsTimer = 0;

/** @param {string} text @returns {void} */
export function announce(text) {
  byId("news").textContent = text;
  clearTimeout(newsTimer);
  newsTimer = setTimeout(() => byId("news").replaceChildren(), 6000);
}
