// What to paste into an engine or a shell to use an object.

/** @import { ObjectPath } from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */

import { me } from "./api.js";
import { h } from "./dom.js";
import { command, dotted, shellQuote } from "./paths.js";
import { baseUrl, requireSession } from "./session.js";
import { codeBlock, section } from "./widgets.js";

/**
 * How to write the settings and a first query for one engine.
 * @typedef {object} Engine
 * @property {string} name
 * @property {(value: string) => string} escape Escapes a value for its settings.
 * @property {(settings: string) => string} withToken Puts a person's token in the place of client
 *   credentials.
 * @property {(on: ObjectPath) => string} query Writes a query for the first rows of a dataset.
 * @property {(on: ObjectPath) => string | false} [obstacle] Says why the engine cannot reach an
 *   object, if it cannot.
 * @property {(on: ObjectPath) => string | false} [advice] Says what to know about reaching an
 *   object, if anything.
 */

/**
 * Writes a qualified SQL name.
 * @param {string[]} names
 * @param {string} quote
 */
function sqlName(names, quote) {
  return names.map((name) => quote + name.replaceAll(quote, quote + quote) + quote).join(".");
}

/**
 * The engines, in the order of the blocks of engines.txt.
 * @type {Engine[]}
 */
const ENGINES = [
  {
    name: "DuckDB",
    escape: (value) => value.replaceAll("'", "''"),
    withToken: (settings) => settings.replace(/CLIENT_ID '.*\n.*CLIENT_SECRET'/, "TOKEN '$TOKEN'"),
    // DuckDB takes `main` for a schema of its own, and icefront takes a name in any letter case.
    query: ([, schema, name]) =>
      `SELECT * FROM lake.${sqlName([schema === "main" ? "MAIN" : schema, name], '"')} LIMIT 10;`,
    obstacle: ([, schema = ""]) =>
      schema.includes(".") &&
      "DuckDB cannot reach a schema with a dot in its name. Rename the schema, or use another engine.",
    advice: ([, schema]) =>
      schema === "main" && 'Write this schema as lake."MAIN": DuckDB takes main in lower case for a schema of its own.',
  },
  {
    name: "PyIceberg",
    escape: (value) => JSON.stringify(value).slice(1, -1),
    withToken: (settings) => settings.replace(/auth=.*/s, 'token="$TOKEN")'),
    query: ([, schema, name]) =>
      `rows = catalog.load_table((${JSON.stringify(schema)}, ${JSON.stringify(name)})).scan(limit=10).to_arrow()`,
  },
  {
    name: "Spark",
    escape: shellQuote,
    withToken: (settings) =>
      settings.replace(
        /credential=.*/,
        "token=$TOKEN \\\n    --conf spark.sql.catalog.lake.token-refresh-enabled=false",
      ),
    query: (on) => `SELECT * FROM ${sqlName(on, "`")} LIMIT 10;`,
  },
];

/** Fetches each engine's settings, with `$NAME` where a value goes. */
async function fetchTemplates() {
  const response = await fetch(`${baseUrl}/ui/engines.txt`);
  if (!response.ok) {
    throw new Error(`icefront answered ${response.status}.`);
  }
  const blocks = (await response.text()).trim().split("\n\n");
  // A block's first line names its engine.
  return blocks.map((block) => block.replace(/^.*\n/, ""));
}

/**
 * The tab of settings that connect each engine to an object.
 * @param {CatalogObject} object
 */
export async function connectTab({ on, kind }) {
  const templates = await fetchTemplates();
  /** @type {Record<string, string>} */
  const values = {
    URI: baseUrl,
    WORKSPACE: me.workspace,
    MOUNT: `${me.workspace}/${on[0]}`,
    CLIENT_ID: requireSession().clientId ?? "YOUR_CLIENT_ID",
    CLIENT_SECRET: "YOUR_CLIENT_SECRET",
    TOKEN: "YOUR_TOKEN",
  };
  const isPerson = me.name.startsWith("user:");
  const sections = ENGINES.map((engine, index) => {
    const obstacle = engine.obstacle?.(on);
    if (obstacle) {
      return section(engine.name, h("p", {}, obstacle));
    }
    const template = isPerson ? engine.withToken(templates[index]) : templates[index];
    const settings = template.replace(/\$([A-Z_]+)/g, (_, key) => engine.escape(values[key]));
    const advice = engine.advice?.(on);
    const canQuery = kind === "table" || (kind === "view" && engine.name === "Spark");
    return section(
      engine.name,
      codeBlock(settings),
      advice && h("p", {}, advice),
      canQuery && codeBlock(engine.query(on)),
    );
  });
  const credentialsHint = isPerson
    ? [
        h("p", { class: "muted" }, "Put in your own token, which these print:"),
        codeBlock(`${command("login", "--uri", baseUrl, "--workspace", me.workspace)}\nicefront token`),
      ]
    : h("p", { class: "muted" }, "Put in your own client secret. This page does not keep it.");
  return [credentialsHint, sections];
}

/**
 * The tab of commands that read and write a volume's files.
 * @param {CatalogObject} volume
 */
export function volumeTab({ on, may }) {
  /** @param {string[]} flags */
  const getKeys = (...flags) => `eval "$(${command("volume", "keys", dotted(on), ...flags)})"`;
  return [
    h("p", { class: "muted" }, "Files go straight to and from storage, with short-lived keys for this volume alone."),
    section("Read", codeBlock(`${getKeys()}\naws s3 ls "$ICEFRONT_VOLUME/"`)),
    may("TABLE_WRITE_DATA") && section("Write", codeBlock(`${getKeys("--write")}\naws s3 cp FILE "$ICEFRONT_VOLUME/"`)),
  ];
}
