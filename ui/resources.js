// External locations, storage credentials and connections.

/** @import * as Api from "./types/api.js" */
/** @import { Columns } from "./tables.js" */

import { get } from "./api.js";
import { h } from "./dom.js";
import { table } from "./tables.js";
import { codeBlock, empty, mono, objectLink, section } from "./widgets.js";

/**
 * A kind of resource, which has a section of the page.
 * @typedef {object} ResourceKind
 * @property {string} title
 * @property {() => Promise<Api.Node[]>} list
 * @property {Columns<Api.Node>} columns The columns between the name and the owner.
 * @property {string} example A command that makes one.
 */

/** @param {Api.Node} resource */
function credentialCell({ credential }) {
  return credential && objectLink([credential]);
}

/** @type {ResourceKind[]} */
const RESOURCE_KINDS = [
  {
    title: "External locations",
    list: async () => (await get("/locations")).locations,
    columns: { Location: ({ location }) => mono(location), Credential: credentialCell },
    example: "icefront location create files s3://lake/files --credential lake",
  },
  {
    title: "Storage credentials",
    list: async () => (await get("/credentials")).credentials,
    columns: { "Role, or where its secret is kept": ({ role, secret }) => mono(role ?? secret) },
    example: "icefront credential create lake --role arn:aws:iam::123456789012:role/lake",
  },
  {
    title: "Connections",
    list: async () => (await get("/connections")).connections,
    columns: { System: ({ system }) => system, Address: ({ address }) => mono(address), Credential: credentialCell },
    example: "icefront connection create crm postgresql crm.example.com:5432/crm",
  },
];

/** @param {ResourceKind} kind */
async function resourceSection({ title, list, columns, example }) {
  const resources = await list();
  if (!resources.length) {
    const hint = h("p", {}, "A manager of the workspace makes one like this:");
    return section(title, empty("None that you can see", hint, codeBlock(example)));
  }
  /** @type {Columns<Api.Node>} */
  const allColumns = { Name: ({ name, kind }) => objectLink([name], kind), ...columns, Owner: ({ owner }) => owner };
  return section(title, table(resources, allColumns));
}

/** The page of the resources that the caller can see. */
export function resourcesPage() {
  return Promise.all(RESOURCE_KINDS.map(resourceSection));
}
