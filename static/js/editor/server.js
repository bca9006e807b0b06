// Requests to the server. A change is sent until the server has answered it; its id makes a repeat harmless.

const HEADERS = { "HX-Request": "true" };
const SIGNED_OUT = [401, 403];

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Not crypto.randomUUID, which a page served over plain HTTP to another machine lacks. */
function newId() {
  return [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Read each time, as signing in again in another tab replaces it. */
function csrfToken() {
  return document.cookie.match(/(?:^|; )propaganda_csrf=([^;]*)/)?.[1] ?? "";
}

async function request(url, options) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(20_000) });
    return { status: response.status, html: await response.text(), redirect: response.headers.get("HX-Redirect") };
  } catch {
    return { status: 0 };
  }
}

/** Keep trying while the server is away or the person is signed out, and say which through `onTrouble`. */
async function insist(send, onTrouble) {
  for (let wait = 250; ; wait = Math.min(2 * wait, 3000)) {
    const response = await send();
    const signedOut = SIGNED_OUT.includes(response.status);
    if (response.status && response.status < 500 && !signedOut) return response;
    onTrouble(signedOut);
    await pause(wait);
  }
}

export function peek(url, query) {
  return request(`${url}?${query}`, { headers: HEADERS });
}

export function read(url, query, onTrouble) {
  return insist(() => peek(url, query), onTrouble);
}

export function write(url, fields, onTrouble) {
  const body = new URLSearchParams(fields);
  body.set("request_id", newId());
  return insist(() => request(url, { method: "POST", body, headers: { ...HEADERS, "X-CSRFToken": csrfToken() } }), onTrouble);
}
