// The admin API, and the token that it takes. The token lasts as long as the tab, and a secret is never kept.

const STORED = "icefront.session";
const LAST_WORKSPACE = "icefront.workspace";
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";

/** The gateway's address, with whatever prefix a load balancer gave it. */
export const base = new URL("..", import.meta.url).href.replace(/\/$/, "");

let session = JSON.parse(sessionStorage.getItem(STORED));
let renewal;

/** The caller's `name`, `workspace` and `privileges` on it, once it has been `introduce`d. */
export const me = {};

async function request(path, options) {
  let answer;
  try {
    answer = await fetch(base + path, { ...options, cache: "no-store", signal: AbortSignal.timeout(60_000) });
  } catch {
    throw new Error("icefront did not answer.");
  }
  const body = await answer.json().catch(() => ({}));
  if (answer.ok) {
    return body;
  }
  const message = body.error?.message ?? body.error_description ?? `icefront answered ${answer.status}.`;
  throw Object.assign(new Error(message), { status: answer.status });
}

async function fetchToken(form) {
  const answer = await request("/v1/oauth/tokens", { method: "POST", body: new URLSearchParams(form) });
  return { token: answer.access_token, renewAt: Date.now() + answer.expires_in * 500 };
}

function keep(next) {
  session = next;
  sessionStorage.setItem(STORED, JSON.stringify(next));
  clearTimeout(renewal);
  if (next?.renewAt) {
    renewal = setTimeout(renew, Math.min(next.renewAt - Date.now(), 2 ** 30));
  }
}

async function renew() {
  const old = session;
  const later = () => ({ renewAt: Date.now() + 30_000 });
  const fresh = await fetchToken({ grant_type: EXCHANGE, subject_token: old.token }).catch(later);
  if (session === old) {
    keep({ ...old, ...fresh });
  }
}

function call({ workspace, token }, method, path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const options = { method, headers, body: body && JSON.stringify(body) };
  return request(`/api/v1/workspaces/${encodeURIComponent(workspace)}${path}`, options);
}

export async function signIn({ workspace, token, client_id, client_secret }) {
  if (token && !/^[!-~]+$/.test(token)) {
    throw new Error("A token is one word of plain characters. Paste it without “Bearer”.");
  }
  const proof = token ? { token } : await fetchToken({ grant_type: "client_credentials", client_id, client_secret });
  await call({ workspace, ...proof }, "GET", "/me");
  keep({ workspace, clientId: client_id, ...proof });
  localStorage.setItem(LAST_WORKSPACE, workspace);
}

export function lastWorkspace() {
  return localStorage.getItem(LAST_WORKSPACE);
}

export function signOut(reason) {
  keep(null);
  dispatchEvent(new CustomEvent("signedout", { detail: reason }));
}

export function isSignedIn() {
  return session !== null;
}

export async function introduce() {
  keep(session);
  Object.assign(me, await get("/me"), { clientId: session.clientId });
}

export async function send(method, path, body) {
  const used = session;
  try {
    return await call(used, method, path, body);
  } catch (error) {
    if (error.status === 401 && session === used) {
      signOut(`You have been signed out. ${error.message}`);
    }
    throw error;
  }
}

/** An array in `query` repeats its key, as `on` takes it. */
export function get(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values ?? []].flat().map((value) => [key, value]));
  return send("GET", `${path}?${new URLSearchParams(pairs)}`);
}
