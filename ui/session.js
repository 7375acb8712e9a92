// Who is signed in, and requests to the gateway. A session lasts as long as the tab, and a client
// secret is never kept.

/** @import { ErrorResponse } from "./types/api.js" */
/** @import { BegunSignIn, SignedIn, TokenResponse, WorkspaceList } from "./types/sign-in.js" */

/**
 * A token, with what it takes to renew it.
 * @typedef {object} Login
 * @property {string} token
 * @property {string} [clientId] The service principal that the token was issued to.
 * @property {string} [issuer] The issuer that a person signed in through.
 * @property {string | null} [refresh_token]
 * @property {number | null} [renewAt] When to renew the token, in milliseconds since the epoch.
 * @property {boolean} [getsNoToken] Whether the issuer goes on with the sign-in, but gives a new
 *   token only on its own page.
 */

/** @typedef {Login & { workspace: string }} Session */

/**
 * What the tab keeps while the user is at an issuer's page.
 * @typedef {object} PendingSignIn
 * @property {string} issuer
 * @property {string} state
 * @property {string} verifier
 * @property {string} redirect_uri
 * @property {string} hash The page to come back to.
 */

/**
 * What an issuer takes for a first token: the code that it sent back, and the proof of who asked.
 * @typedef {{ code: string, verifier: string, redirect_uri: string, iss?: string }} CodeGrant
 */

/**
 * The options of `fetch`, with a bearer token and a body to send as JSON.
 * @typedef {RequestInit & { token?: string, json?: unknown }} RequestOptions
 */

const SESSION_KEY = "icefront.session";
const PENDING_SIGN_IN_KEY = "icefront.sign-in";
const LAST_WORKSPACE_KEY = "icefront.workspace";
const SIGNED_OUT_KEY = "icefront.signed-out";
/** It is set while a page of the tab is open, so a page that finds it is in a copy of the tab. */
const IN_USE_KEY = "icefront.in-use";
const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const REQUEST_TIMEOUT_MS = 60_000;
const RENEWAL_RETRY_MS = 30_000;
/** The longest delay to give `setTimeout`, which fires at once if its delay overflows. */
const MAX_DELAY_MS = 2 ** 30;

/** The gateway's address, with whatever prefix a load balancer gave it. */
export const baseUrl = new URL("..", import.meta.url).href.replace(/\/$/, "");

/**
 * The tab's session, or `null` while no one is signed in.
 * @type {Session | null}
 */
export let session = null;
/** @type {number | undefined} */
let renewalTimer;
/** @type {Promise<void> | undefined} */
let renewalInFlight;

/** The error of a request that may or may not have reached the gateway. */
export class NoAnswer extends Error {}

/** A refusal or a failure that the gateway answered with. */
class HttpError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Returns an error's HTTP status, if it is an answer of the gateway.
 * @param {unknown} error
 */
export function statusOf(error) {
  return error instanceof HttpError ? error.status : undefined;
}

/**
 * Turns a 404 into `null`, and throws any other error again.
 * @param {unknown} error
 */
export function nullIfNotFound(error) {
  if (statusOf(error) === 404) {
    return null;
  }
  throw error;
}

/**
 * Returns the text to show for an error.
 * @param {unknown} error
 */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Sends a request to the gateway, and resolves to the JSON of its answer, or to `undefined` if it
 * has none. The caller declares the answer's type, which is not checked at run time.
 * @template Answer
 * @param {string} path
 * @param {RequestOptions} options
 * @returns {Promise<Answer>}
 */
export async function request(path, { token, json, ...options } = {}) {
  const headers = new Headers(options.headers);
  let body = options.body;
  if (token) {
    headers.set("authorization", `Bearer ${token}`);
  }
  if (json) {
    headers.set("content-type", "application/json");
    body = JSON.stringify(json);
  }
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const signal = options.signal ? AbortSignal.any([options.signal, timeout]) : timeout;
  const response = await fetch(baseUrl + path, { ...options, headers, body, cache: "no-store", signal }).catch(() => {
    throw new NoAnswer("icefront did not answer.");
  });
  const answer = response.json().catch(() => undefined);
  if (response.ok) {
    const staleUntil = response.headers.get("x-icefront-stale-until");
    if (staleUntil) {
      dispatchEvent(new CustomEvent("unconfirmed", { detail: staleUntil }));
    }
    return answer;
  }
  /** @type {(Partial<ErrorResponse> & { error_description?: string }) | undefined} */
  const failure = await answer;
  const message = failure?.error?.message ?? failure?.error_description ?? `icefront answered ${response.status}.`;
  throw new HttpError(message, response.status);
}

/**
 * Returns the whole path of a workspace's route.
 * @param {string} workspace
 * @param {string} path
 */
export function workspacePath(workspace, path) {
  return `/api/v1/workspaces/${encodeURIComponent(workspace)}${path}`;
}

/**
 * @param {string} issuer
 * @param {"begin" | "token" | "revoke"} step
 */
function issuerPath(issuer, step) {
  return `/api/v1/sign-in/${encodeURIComponent(issuer)}/${step}`;
}

/**
 * Lists the workspaces that a token belongs to.
 * @param {string} token
 */
export async function listWorkspaces(token) {
  /** @type {WorkspaceList} */
  const { workspaces } = await request("/api/v1/workspaces", { token });
  return workspaces;
}

/**
 * Returns when to renew a new token: half-way through its life, and at least a second from now.
 * @param {number} lifetimeSeconds
 */
function renewalTime(lifetimeSeconds) {
  return Date.now() + Math.max(lifetimeSeconds * 500, 1000);
}

/**
 * Gets a service principal's token.
 * @param {Record<string, string>} grant The fields of an OAuth token request.
 * @returns {Promise<Login>}
 */
async function fetchServiceToken(grant) {
  /** @type {TokenResponse} */
  const answer = await request("/v1/oauth/tokens", { method: "POST", body: new URLSearchParams(grant) });
  return { token: answer.access_token, renewAt: renewalTime(answer.expires_in) };
}

/**
 * Gets a person's token from an issuer.
 * @param {string} issuer
 * @param {CodeGrant | Pick<Login, "refresh_token">} grant
 * @returns {Promise<Login>}
 */
async function fetchUserToken(issuer, grant) {
  /** @type {SignedIn} */
  const answer = await request(issuerPath(issuer, "token"), { method: "POST", json: grant });
  const { token, expires_in, refresh_token } = answer;
  if (!token || expires_in === undefined) {
    return { issuer, token: requireSession().token, refresh_token, renewAt: null, getsNoToken: true };
  }
  return { issuer, token, refresh_token, renewAt: refresh_token ? renewalTime(expires_in) : null, getsNoToken: false };
}

/** Returns the session, and throws if there is none. */
export function requireSession() {
  if (!session) {
    throw new Error("You are signed out.");
  }
  return session;
}

/** @returns {Session | null} */
function storedSession() {
  return JSON.parse(sessionStorage.getItem(SESSION_KEY) ?? "null");
}

/**
 * Replaces the session, stores it, and schedules its renewal.
 * @param {Session | null} next
 */
function setSession(next) {
  session = next;
  sessionStorage.setItem(SESSION_KEY, JSON.stringify(next));
  clearTimeout(renewalTimer);
  if (next?.renewAt) {
    renewalTimer = setTimeout(renew, Math.min(next.renewAt - Date.now(), MAX_DELAY_MS));
  }
}

/**
 * Ends a person's sign-in at its issuer. The request goes on if the tab is closed.
 * @param {Partial<Login>} login
 */
async function revoke({ issuer, refresh_token }) {
  if (!issuer || !refresh_token) {
    return;
  }
  try {
    await request(issuerPath(issuer, "revoke"), { method: "POST", json: { refresh_token }, keepalive: true });
  } catch (error) {
    dispatchEvent(new CustomEvent("notrevoked", { detail: messageOf(error) }));
  }
}

/** Makes one attempt to renew the token. After a failure, it schedules another. */
async function attemptRenewal() {
  const { issuer, token, refresh_token } = requireSession();
  const renewed = issuer
    ? fetchUserToken(issuer, { refresh_token })
    : fetchServiceToken({ grant_type: TOKEN_EXCHANGE, subject_token: token });
  const next = await renewed.catch(() => ({ renewAt: Date.now() + RENEWAL_RETRY_MS, getsNoToken: false }));
  if (session?.token === token) {
    setSession({ ...session, ...next });
  } else if (!storedSession()) {
    // The user signed out while the issuer was making this token.
    revoke(next);
  }
}

/**
 * Gets a new token if it can. Callers at the same time share one attempt, since a refresh token may
 * work only once.
 */
export function renew() {
  renewalInFlight ??= attemptRenewal().finally(() => {
    renewalInFlight = undefined;
  });
  return renewalInFlight;
}

/**
 * Makes a workspace the session's, once the gateway has accepted the token there.
 * @param {string} workspace
 * @param {Login} login
 */
export async function enterWorkspace(workspace, login = requireSession()) {
  await request(workspacePath(workspace, "/me"), { token: login.token });
  // A person's token may have been renewed during that request.
  const latest = login.issuer && session?.issuer ? session : login;
  setSession({ ...latest, workspace });
  localStorage.setItem(LAST_WORKSPACE_KEY, workspace);
}

/**
 * Signs in with a token, or else with client credentials.
 * @param {Record<string, string>} fields The values of the sign-in form, or of a link.
 */
export async function signIn({ workspace, token, client_id, client_secret }) {
  if (token && !/^[!-~]+$/.test(token)) {
    throw new Error("A token is one word of plain characters. Paste it without “Bearer”.");
  }
  const login = token
    ? { token }
    : await fetchServiceToken({ grant_type: "client_credentials", client_id, client_secret });
  await enterWorkspace(workspace, { clientId: client_id, ...login });
}

/**
 * Leaves for the issuer's own page. After a sign-out, the issuer asks again who the user is.
 * @param {string} issuer
 */
export async function beginSignIn(issuer) {
  const redirect_uri = `${baseUrl}/ui`;
  const ask_again = localStorage.getItem(SIGNED_OUT_KEY) !== null;
  /** @type {BegunSignIn} */
  const begun = await request(issuerPath(issuer, "begin"), { method: "POST", json: { redirect_uri, ask_again } });
  /** @type {PendingSignIn} */
  const pending = { issuer, state: begun.state, verifier: begun.verifier, redirect_uri, hash: location.hash };
  sessionStorage.setItem(PENDING_SIGN_IN_KEY, JSON.stringify(pending));
  location.assign(begun.url);
}

/**
 * Signs in with what the issuer has sent back in the address, and goes on to the page that was
 * first asked for.
 */
export async function finishSignIn() {
  const { code, state, iss, error, error_description } = Object.fromEntries(new URLSearchParams(location.search));
  /** @type {PendingSignIn | null} */
  const pending = JSON.parse(sessionStorage.getItem(PENDING_SIGN_IN_KEY) ?? "null");
  sessionStorage.removeItem(PENDING_SIGN_IN_KEY);
  history.replaceState(null, "", location.pathname + (pending?.hash ?? ""));
  if (pending?.state !== state) {
    throw new Error("This sign-in did not begin in this tab.");
  }
  if (error) {
    throw new Error(`The issuer refused: ${error_description ?? error}`);
  }
  const { issuer, verifier, redirect_uri } = pending;
  const login = await fetchUserToken(issuer, { code, verifier, redirect_uri, iss });
  const workspaces = await listWorkspaces(login.token);
  if (!workspaces.length) {
    throw new Error("You belong to no workspace here.");
  }
  setSession(null);
  await enterWorkspace(workspaces.find((name) => name === lastWorkspace()) ?? workspaces[0], login);
  localStorage.removeItem(SIGNED_OUT_KEY);
}

/** Returns the workspace that this browser last entered, or `null`. */
export function lastWorkspace() {
  return localStorage.getItem(LAST_WORKSPACE_KEY);
}

/**
 * Ends the session, here and at its issuer.
 * @param {string} [reason] Why, unless the user asked for it.
 */
export function signOut(reason) {
  if (!reason && session?.issuer) {
    localStorage.setItem(SIGNED_OUT_KEY, "");
  }
  revoke(session ?? {});
  setSession(null);
  dispatchEvent(new CustomEvent("signedout", { detail: reason }));
}

/** Takes up the tab's stored session. Another page of the tab may have renewed or ended it. */
export function resume() {
  sessionStorage.setItem(IN_USE_KEY, "");
  setSession(storedSession());
}

/**
 * Forgets the session, but leaves it stored, while the browser keeps this page aside to show again
 * on Back.
 */
export function suspend() {
  sessionStorage.removeItem(IN_USE_KEY);
  session = null;
  clearTimeout(renewalTimer);
}

/**
 * Takes up the tab's session as the page loads. A copy of a tab must not use the first one's refresh
 * token, which may work only once, so it gets no session.
 * @returns {string | undefined} The issuer at which such a copy can sign in by itself.
 */
export function openSession() {
  const stored = storedSession();
  const isCopy = Boolean(stored?.refresh_token) && sessionStorage.getItem(IN_USE_KEY) !== null;
  if (isCopy) {
    sessionStorage.removeItem(SESSION_KEY);
  }
  resume();
  return isCopy ? stored?.issuer : undefined;
}
