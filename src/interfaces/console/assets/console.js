// @ts-check
// Keeps the parts of a page that are marked data-live up to date, by asking for the page again.
// The server does all the rendering and escaping.

const REFRESH_MS = 1000;
const PATIENCE_MS = 5000;

// While a row that can be acted on is pointed at, nothing may move another one under the pointer.
let isAiming = false;

/** @param {Node} node @returns {string | undefined} */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/** @param {Node} node @returns {boolean} */
const isInUse = (node) => node.contains(document.activeElement) || node.contains(getSelection()?.anchorNode ?? null);

/**
 * Changes only what differs, so that a selection and the focus stay.
 * @param {Node} old @param {Node} latest @returns {void}
 */
function update(old, latest) {
  if (old.isEqualNode(latest)) return;
  if (!(old instanceof Element && latest instanceof Element)) {
    old.nodeValue = latest.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!latest.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of latest.attributes) old.setAttribute(name, value);

  const unused = [...old.childNodes];
  const children = [...latest.childNodes].map((child) => {
    const index = unused.findIndex((own) => own.nodeName === child.nodeName && keyOf(own) === keyOf(child));
    if (index < 0) return child;
    const [own] = unused.splice(index, 1);
    update(own, child);
    return own;
  });
  for (const gone of unused) gone.remove();
  if (children.every((child, index) => child === old.childNodes[index])) return;
  // A node that is moved loses its selection, so the others move around it.
  const pinned = children.findIndex(isInUse);
  if (pinned < 0) old.append(...children);
  children[pinned]?.before(...children.slice(0, pinned));
  children[pinned]?.after(...children.slice(pinned + 1));
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href, {
    headers: { "Weekboard-Refresh": "1" },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status >= 500) throw new Error(`status ${response.status}`);
  if (isAiming) return;
  for (const part of document.querySelectorAll("[data-live]")) {
    const latest = page.getElementById(part.id);
    // The session has ended, or what the page showed is gone.
    if (!latest) return location.reload();
    update(part, latest);
  }
}

/** @returns {Promise<void>} */
async function keepLive() {
  const notice = /** @type {HTMLElement} */ (document.getElementById("offline"));
  let shownAt = new Date();
  while (document.querySelector("[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue;
    try {
      await refresh();
      shownAt = new Date();
      notice.hidden = true;
    } catch {
      notice.textContent = `The server is not answering. This page is as it was at ${shownAt.toLocaleTimeString()}.`;
      notice.hidden = false;
    }
    document.body.classList.toggle("offline", !notice.hidden);
  }
}

/** @param {EventTarget | null} target @returns {void} */
function aimAt(target) {
  isAiming = target instanceof Element && target.closest("[data-steady]") !== null;
  document.body.classList.toggle("paused", isAiming);
}

document.addEventListener("pointerover", (event) => aimAt(event.target));
document.addEventListener("pointerout", (event) => aimAt(event.relatedTarget));

// The second click of a double click may land on the page that the first one has led to.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const question = event.target instanceof HTMLElement && event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

keepLive();
