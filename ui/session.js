// Who is signed in. A session lasts as long as the tab, and a client secret is never kept.

const [STORED, PENDING] = ["icefront.session", "icefront.sign-in"];
const [LAST_WORKSPACE, SIGNED_OUT] = ["icefront.workspace", "icefront.signed-out"];
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";

/** The gateway's address, with whatever prefix a load balancer gave it. */
export const base = new URL("..", import.meta.url).href.replace(/\/$/, "");

/** `null`, or the `workspace` and `token`, with the `clientId` or the `issuer` that they came by. */
export let session = null;
let timer;
let renewing;

export async function request(path, { token, json, ...options } = {}) {
  const headers = { ...options.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const body = json && { body: JSON.stringify(json), headers: { ...headers, "content-type": "application/json" } };
  let answer;
  try {
    answer = await fetch(base + path, {
      ...options,
      headers,
      ...body,
      cache: "no-store",
      signal: AbortSignal.timeout(60_000),
    });
  } catch {
    throw new Error("icefront did not answer.");
  }
  const said = await answer.json().catch(() => ({}));
  if (answer.ok) {
    return said;
  }
  const message = said.error?.message ?? said.error_description ?? `icefront answered ${answer.status}.`;
  throw Object.assign(new Error(message), { status: answer.status });
}

export function inWorkspace(workspace, path) {
  return `/api/v1/workspaces/${encodeURIComponent(workspace)}${path}`;
}

const halfway = (seconds) => Date.now() + Math.max(seconds * 500, 1000);

async function serviceToken(form) {
  const answer = await request("/v1/oauth/tokens", { method: "POST", body: new URLSearchParams(form) });
  return { token: answer.access_token, renewAt: halfway(answer.expires_in) };
}

function atIssuer(issuer, step, json, options) {
  return request(`/api/v1/sign-in/${encodeURIComponent(issuer)}/${step}`, { method: "POST", json, ...options });
}

async function personsToken(issuer, proof) {
  const { token, expires_in, refresh_token } = await atIssuer(issuer, "token", proof);
  return { issuer, token, refresh_token, renewAt: refresh_token && halfway(expires_in) };
}

function storedSession() {
  return JSON.parse(sessionStorage.getItem(STORED));
}

function keep(next) {
  session = next;
  sessionStorage.setItem(STORED, JSON.stringify(next));
  clearTimeout(timer);
  if (next?.renewAt) {
    timer = setTimeout(renew, Math.min(next.renewAt - Date.now(), 2 ** 30));
  }
}

/** Ends a person's sign-in at its issuer. The request goes on if the tab is closed. */
async function revoke({ issuer, refresh_token }) {
  if (refresh_token) {
    await atIssuer(issuer, "revoke", { refresh_token }, { keepalive: true }).catch((error) =>
      dispatchEvent(new CustomEvent("notrevoked", { detail: error.message })),
    );
  }
}

/** Gets a new token if it can. Callers at the same time share one attempt, since a refresh token may work only once. */
export function renew() {
  const attempt = async () => {
    const { issuer, token, refresh_token } = session;
    const fresh = issuer
      ? personsToken(issuer, { refresh_token })
      : serviceToken({ grant_type: EXCHANGE, subject_token: token });
    const next = await fresh.catch(() => ({ renewAt: Date.now() + 30_000 }));
    if (session?.token === token) {
      keep({ ...session, ...next });
    } else if (!storedSession()) {
      // The sign-out came while the issuer was making this one.
      revoke(next);
    }
  };
  renewing ??= attempt().finally(() => {
    renewing = undefined;
  });
  return renewing;
}

export async function enter(workspace, proof = session) {
  await request(inWorkspace(workspace, "/me"), { token: proof.token });
  keep({ ...(proof.issuer && session?.issuer ? session : proof), workspace });
  localStorage.setItem(LAST_WORKSPACE, workspace);
}

export async function signIn({ workspace, token, client_id, client_secret }) {
  if (token && !/^[!-~]+$/.test(token)) {
    throw new Error("A token is one word of plain characters. Paste it without “Bearer”.");
  }
  const proof = token ? { token } : await serviceToken({ grant_type: "client_credentials", client_id, client_secret });
  await enter(workspace, { clientId: client_id, ...proof });
}

/** Leaves for the issuer's own page. After a sign-out, that asks again who it is. */
export async function beginSignIn(issuer) {
  const [redirect_uri, ask_again] = [`${base}/ui`, localStorage.getItem(SIGNED_OUT) !== null];
  const { url, state, verifier } = await atIssuer(issuer, "begin", { redirect_uri, ask_again });
  sessionStorage.setItem(PENDING, JSON.stringify({ issuer, state, verifier, redirect_uri, hash: location.hash }));
  location.assign(url);
}

/** Takes what the issuer has sent back in the address, and goes on to the page that was first asked for. */
export async function finishSignIn() {
  const { code, state, iss, error, error_description } = Object.fromEntries(new URLSearchParams(location.search));
  const pending = JSON.parse(sessionStorage.getItem(PENDING));
  sessionStorage.removeItem(PENDING);
  history.replaceState(null, "", location.pathname + (pending?.hash ?? ""));
  if (pending?.state !== state) {
    throw new Error("This sign-in did not begin in this tab.");
  }
  if (error) {
    throw new Error(`The issuer refused: ${error_description ?? error}`);
  }
  const { issuer, verifier, redirect_uri } = pending;
  const proof = await personsToken(issuer, { code, verifier, redirect_uri, iss });
  const { workspaces } = await request("/api/v1/workspaces", { token: proof.token });
  if (!workspaces.length) {
    throw new Error("You belong to no workspace here.");
  }
  keep(null);
  await enter(workspaces.find((name) => name === lastWorkspace()) ?? workspaces[0], proof);
  localStorage.removeItem(SIGNED_OUT);
}

export function lastWorkspace() {
  return localStorage.getItem(LAST_WORKSPACE);
}

/** With no `reason`, it is the user's own wish. */
export function signOut(reason) {
  if (!reason && session?.issuer) {
    localStorage.setItem(SIGNED_OUT, "");
  }
  revoke(session ?? {});
  keep(null);
  dispatchEvent(new CustomEvent("signedout", { detail: reason }));
}

/** Takes the tab's stored session for this page's. Another page of the tab may have renewed or ended it. */
export function resume() {
  keep(storedSession());
}

/** For a page that the browser puts aside, to show again on Back. It keeps no session of its own meanwhile. */
export function suspend() {
  session = null;
  clearTimeout(timer);
}

resume();
