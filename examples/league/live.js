// @ts-check
// Two ways to keep a ranking on the screen. Both go on by themselves after an error or a silent stall.
/** @typedef {{url: string, getToken: () => Promise<string>, show: (ranking: any) => void, signal: AbortSignal}} Options */

/** @param {number} least @param {number} most @returns {Promise<void>} */
const pause = (least, most) => new Promise((resolve) => setTimeout(resolve, least + Math.random() * (most - least)));

/** @param {Options} options @param {number} patience @returns {Promise<void>} */
export async function poll({ url, getToken, show, signal }, patience = 10_000) {
  let etag = "";
  while (!signal.aborted) {
    try {
      const headers = { Authorization: `Bearer ${await getToken()}`, "If-None-Match": etag };
      const response = await fetch(url, { headers, signal: AbortSignal.any([signal, AbortSignal.timeout(patience)]) });
      if (response.status === 200) {
        show(await response.json());
        etag = response.headers.get("ETag") ?? "";
      }
    } catch {
      // Offline or stalled: the next turn tries again.
    }
    await pause(4000, 6000);
  }
}

/** @param {Options & {lost?: () => void}} options @param {number} patience @returns {Promise<void>} */
export async function stream({ url, getToken, show, signal, lost }, patience = 35_000) {
  while (!signal.aborted) {
    // The server sends something every 15 s, so a longer silence is a dead connection.
    const silence = new AbortController();
    let watchdog = setTimeout(() => silence.abort(), patience);
    try {
      const headers = { Authorization: `Bearer ${await getToken()}` };
      const response = await fetch(`${url}/stream`, { headers, signal: AbortSignal.any([signal, silence.signal]) });
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      let unread = "";
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silence.abort(), patience);
        const lines = (unread + chunk.value).split("\n");
        unread = lines.pop() ?? "";
        for (const line of lines) if (line.startsWith("data: ")) show(JSON.parse(line.slice(6)));
      }
    } catch {
      // Offline or stalled: the next turn connects again.
    }
    clearTimeout(watchdog);
    lost?.();
    await pause(1000, 5000);
  }
}
