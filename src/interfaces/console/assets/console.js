// @ts-check
// Keeps the parts of a page that are marked data-live up to date, by asking for the page again.
// The server does all the rendering and escaping.

const REFRESH_MS = 1000;

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) {
    location.reload();
    return;
  }
  if (!response.ok) throw new Error(`status ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const latest = page.getElementById(part.id);
    if (latest && !latest.isEqualNode(part)) part.replaceWith(latest);
  }
}

/** @returns {Promise<void>} */
async function keepLive() {
  while (document.querySelector("[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue;
    const failed = await refresh().then(
      () => false,
      () => true,
    );
    document.body.classList.toggle("offline", failed);
  }
}

keepLive();
