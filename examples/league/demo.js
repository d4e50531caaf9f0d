// @ts-check
// Only for `weekboard demo`, which runs on a test clock. An app leaves this file and its button out.
import { callAsPlayer } from "./api.js";
import { announce, byId } from "./page.js";

let isEnding = false;

byId("end-week").addEventListener("click", async () => {
  if (isEnding) return;
  isEnding = true;
  announce("Ending the week…");
  try {
    await callAsPlayer("end-week", {});
    announce("It is Monday.");
  } catch {
    announce("The week was not ended.");
  }
  isEnding = false;
});
