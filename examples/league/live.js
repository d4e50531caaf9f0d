// @ts-check
// Two ways to keep a ranking on the screen. Each stands alone, and goes on after an error or a silent stall.
/** @typedef {{url: string, getToken: () => Promise<string>, show: (ranking: any) => void, signal: AbortSignal, lost?: (error: unknown) => void}} Options */

/** @param {Options} options @param {number} patience @returns {Promise<void>} */
export async function poll({ url, getToken, show, signal, lost = console.warn }, patience = 10_000) {
  let etag = "";
  while (!signal.aborted) {
    let response;
    try {
      const headers = { Authorization: `Bearer ${await getToken()}`, "If-None-Match": etag };
      response = await fetch(url, { headers, signal: AbortSignal.any([signal, AbortSignal.timeout(patience)]) });
      if (response.status >= 400) throw new Error(`${response.status}: ${await response.text()}`);
      if (response.status === 200) show(await response.json());
      etag = response.headers.get("ETag") ?? "";
    } catch (error) {
      // Asking again would not mend these.
      if ([400, 403, 404, 410, 422].includes(response?.status ?? 0)) throw error;
      if (!signal.aborted) lost(error);
    }
    await new Promise((resolve) => setTimeout(resolve, 4000 + Math.random() * 2000));
  }
}

/** @param {Options} options @param {number} patience @returns {Promise<void>} */
export async function stream({ url, getToken, show, signal, lost = console.warn }, patience = 35_000) {
  while (!signal.aborted) {
    // The server sends something every 15 s, so a longer silence is a dead connection.
    const silence = new AbortController();
    let watchdog = setTimeout(() => silence.abort(), patience);
    let response;
    try {
      const headers = { Authorization: `Bearer ${await getToken()}` };
      const address = url.replace(/\?|$/, "/stream$&");
      response = await fetch(address, { headers, signal: AbortSignal.any([signal, silence.signal]) });
      if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      let unread = "";
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silence.abort(), patience);
        const lines = (unread + chunk.value).split("\n");
        unread = lines.pop() ?? "";
        for (const line of lines) if (line.startsWith("data: ")) show(JSON.parse(line.slice(6)));
      }
    } catch (error) {
      // Asking again would not mend these.
      if ([400, 403, 404, 410, 422].includes(response?.status ?? 0)) throw error;
      if (!signal.aborted) lost(error);
    } finally {
      clearTimeout(watchdog);
    }
    await new Promise((resolve) => setTimeout(resolve, 1000 + Math.random() * 4000));
  }
}
