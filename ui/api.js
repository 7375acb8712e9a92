// The admin API of the session's workspace.

import { inWorkspace, renew, request, session, signOut } from "./session.js";

/** What `/me` says of the caller, once it has been `introduce`d. */
export const me = {};

export async function introduce() {
  Object.assign(me, await get("/me"));
}

export function managesWorkspace() {
  return me.privileges.includes("MANAGE");
}

async function call(path, options, mayRenew = true) {
  if (!session) {
    throw new Error("You are signed out.");
  }
  const { workspace, token, refresh_token } = session;
  try {
    return await request(inWorkspace(workspace, path), { ...options, token });
  } catch (error) {
    if (error.status !== 401) {
      throw error;
    }
    // A sleeping computer misses the time to renew.
    if (mayRenew && refresh_token) {
      await (session?.token === token && renew());
      return call(path, options, false);
    }
    if (session?.token === token) {
      signOut(`You have been signed out. ${error.message}`);
    }
    throw error;
  }
}

/** An array in `query` repeats its key, as `on` takes it. */
export function get(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values ?? []].flat().map((value) => [key, value]));
  return call(`${path}?${new URLSearchParams(pairs)}`);
}

/**
 * Asks for a change. With the `object` that it is about, it is refused if that object's name has gone to another.
 * Whatever comes of it, all that the frame shows may be out of date then.
 */
export function send(method, path, json, object) {
  const headers = object?.id && { "x-icefront-object-id": object.id };
  return call(path, { method, json, headers }).finally(() => dispatchEvent(new Event("changed")));
}
