// The admin API of the session's workspace, and what the caller may do there. Paths, parameters,
// bodies and answers are typed by its OpenAPI document.

/** @import * as Api from "./types/api.js" */
/** @import { RequestOptions } from "./session.js" */

import {
  beginSignIn,
  messageOf,
  NoAnswer,
  renew,
  request,
  requireSession,
  session,
  signOut,
  statusOf,
  workspacePath,
} from "./session.js";

/**
 * An object's details, with a test for the caller's privileges on it.
 * @typedef {Api.ObjectDetails & { may: (privilege: Api.Privilege) => boolean }} CatalogObject
 */

/**
 * The caller. `loadCaller` sets it before any page is shown.
 * @type {Api.CallerDetails}
 */
export let me;

/** Reads who the caller is, and what it may do to the workspace. */
export async function loadCaller() {
  me = await get("/me");
}

/** Says whether the caller has `MANAGE` on the workspace. */
export function managesWorkspace() {
  return me.privileges.includes("MANAGE");
}

/**
 * Says whether the caller may rename an object.
 * @param {Pick<Api.Child, "kind" | "privileges">} object
 */
export function mayRename({ kind, privileges }) {
  return kind !== "workspace" && privileges.includes(["table", "view"].includes(kind) ? "TABLE_DROP" : "MANAGE");
}

/**
 * Says whether the caller may create a catalog or a schema in an object.
 * @param {Pick<Api.Child, "kind" | "privileges">} object
 */
export function mayCreateIn({ kind, privileges }) {
  return ["workspace", "catalog"].includes(kind) && privileges.includes("NAMESPACE_CREATE");
}

/**
 * Reads an object.
 * @param {Api.ObjectPath} on
 * @returns {Promise<CatalogObject>}
 */
export async function getObject(on) {
  const object = await get("/objects", { on });
  return { ...object, may: (privilege) => object.privileges.includes(privilege) };
}

let isLeavingForIssuer = false;
addEventListener("pagehide", () => {
  isLeavingForIssuer = false;
});

/**
 * Goes to the issuer for a new token, once for all the requests that find the old one expired. A
 * second sign-in would take the place of the first while that is under way.
 * @param {string} issuer
 */
async function signInAgain(issuer) {
  if (isLeavingForIssuer) {
    return;
  }
  isLeavingForIssuer = true;
  try {
    await beginSignIn(issuer);
  } catch (error) {
    isLeavingForIssuer = false;
    throw error;
  }
}

/**
 * Sends a request with the session's token. After a 401 it renews the token and tries once more, or
 * else signs out.
 * @template Answer
 * @param {string} path
 * @param {RequestOptions} options
 * @param {boolean} mayRenew It is false for the second try.
 * @returns {Promise<Answer>}
 */
async function call(path, options = {}, mayRenew = true) {
  const { workspace, token, refresh_token } = requireSession();
  try {
    return await request(workspacePath(workspace, path), { ...options, token });
  } catch (error) {
    if (statusOf(error) !== 401) {
      throw error;
    }
    const isCurrentToken = session?.token === token;
    // A sleeping computer misses the time to renew.
    if (mayRenew && refresh_token) {
      if (isCurrentToken) {
        await renew();
      }
      return call(path, options, false);
    }
    if (isCurrentToken && session?.issuer && session.getsNoToken) {
      await signInAgain(session.issuer);
    } else if (isCurrentToken) {
      signOut(`You have been signed out. ${messageOf(error)}`);
    }
    throw error;
  }
}

/**
 * Puts each parameter in the path's `{placeholder}` of its name, or else in the query.
 * An array repeats its key, and `undefined` is left out.
 * @param {string} template
 * @param {unknown} parameters
 */
function expand(template, parameters) {
  let path = template;
  const query = new URLSearchParams();
  /** @type {[string, unknown][]} */
  const entries = Object.entries(parameters ?? {});
  for (const [name, value] of entries) {
    if (template.includes(`{${name}}`)) {
      path = path.replace(`{${name}}`, encodeURIComponent(String(value)));
    } else {
      for (const item of [value ?? []].flat()) {
        query.append(name, String(item));
      }
    }
  }
  return query.size ? `${path}?${query}` : path;
}

/**
 * Reads from a route, as in `get("/principals/{name}", { name, limit: 10 })`.
 * @template {Api.Path<"GET">} P
 * @param {P} path
 * @param {Api.GetArguments<P>} parameters
 * @returns {Promise<Api.Output<"GET", P>>}
 */
export function get(path, ...parameters) {
  return call(expand(path, parameters[0]));
}

/**
 * Reads the feed after a cursor, and waits for it to go on if it has nothing yet.
 * @param {string} after
 * @param {number} wait In seconds.
 * @param {AbortSignal} signal
 * @returns {Promise<Api.ChangeList>}
 */
export function waitForChanges(after, wait, signal) {
  return call(expand("/changes", { after, wait, limit: 1000 }), { signal });
}

/**
 * Asks for a change, as in
 * `send("PUT", "/groups/{name}", { params: { name }, body: { members } })`. Whatever the outcome,
 * it then fires `changed`, since the sidebar may be out of date.
 * @template {Exclude<Api.Method, "GET">} M
 * @template {Api.Path<M>} P
 * @param {M} method
 * @param {P} path
 * @param {Api.SendOptions<M, P>} options
 * @returns {Promise<Api.Output<M, P>>}
 */
export async function send(method, path, { params, body, target }) {
  const headers = target?.id ? { "x-icefront-object-id": target.id } : undefined;
  try {
    return await call(expand(path, params), { method, json: body, headers });
  } catch (error) {
    if (error instanceof NoAnswer) {
      throw new Error(`${error.message} This may or may not have been done.`);
    }
    throw error;
  } finally {
    dispatchEvent(new Event("changed"));
  }
}
