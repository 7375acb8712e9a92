// What to paste into an engine or a shell to use an object.

import { me } from "./api.js";
import { h } from "./dom.js";
import { command, dotted, shellWord } from "./paths.js";
import { base, session } from "./session.js";
import { code, section } from "./widgets.js";

const quoted = (mark) => (name) => mark + name.replaceAll(mark, mark + mark) + mark;

/** In the order of the blocks of engines.txt: how a value is written there, how a person's token takes the place of client credentials, and a first query. */
const ENGINES = [
  {
    name: "DuckDB",
    write: (value) => value.replaceAll("'", "''"),
    withToken: (text) => text.replace(/CLIENT_ID '.*\n.*CLIENT_SECRET'/, "TOKEN '$TOKEN'"),
    // DuckDB takes `main` for a schema of its own, and icefront takes a name in any letter case.
    query: ([, schema, name]) =>
      `SELECT * FROM lake.${[schema === "main" ? "MAIN" : schema, name].map(quoted('"')).join(".")} LIMIT 10;`,
    cannot: ([, schema]) =>
      schema?.includes(".") &&
      "DuckDB cannot reach a schema with a dot in its name. Rename the schema, or use another engine.",
    advice: ([, schema]) =>
      schema === "main" && 'Write this schema as lake."MAIN": DuckDB takes main in lower case for a schema of its own.',
  },
  {
    name: "PyIceberg",
    write: (value) => JSON.stringify(value).slice(1, -1),
    withToken: (text) => text.replace(/auth=.*/s, 'token="$TOKEN")'),
    query: (on) =>
      `rows = catalog.load_table((${on
        .slice(1)
        .map((name) => JSON.stringify(name))
        .join(", ")})).scan(limit=10).to_arrow()`,
  },
  {
    name: "Spark",
    write: shellWord,
    withToken: (text) =>
      text.replace(/credential=.*/, "token=$TOKEN \\\n    --conf spark.sql.catalog.lake.token-refresh-enabled=false"),
    query: (on) => `SELECT * FROM ${on.map(quoted("`")).join(".")} LIMIT 10;`,
  },
];

export async function connectTab({ on, kind }) {
  const answer = await fetch(`${base}/ui/engines.txt`);
  if (!answer.ok) {
    throw new Error(`icefront answered ${answer.status}.`);
  }
  const blocks = (await answer.text()).trim().split("\n\n");
  const values = {
    URI: base,
    WORKSPACE: me.workspace,
    MOUNT: `${me.workspace}/${on[0]}`,
    CLIENT_ID: session.clientId ?? "YOUR_CLIENT_ID",
    CLIENT_SECRET: "YOUR_CLIENT_SECRET",
    TOKEN: "YOUR_TOKEN",
  };
  const isPerson = me.name.startsWith("user:");
  const engine = ({ name, write, withToken, query, cannot, advice }, at) => {
    if (cannot?.(on)) {
      return section(name, h("p", {}, cannot(on)));
    }
    const block = blocks[at].replace(/^.*\n/, "");
    const settings = (isPerson ? withToken(block) : block).replace(/\$([A-Z_]+)/g, (_, key) => write(values[key]));
    const reads = kind === "table" || (kind === "view" && name === "Spark");
    return section(name, code(settings), advice?.(on) && h("p", {}, advice(on)), reads && code(query(on)));
  };
  return [
    isPerson
      ? [
          h("p", { class: "muted" }, "Put in your own token, which these print:"),
          code(`${command("login", "--uri", base, "--workspace", me.workspace)}\nicefront token`),
        ]
      : h("p", { class: "muted" }, "Put in your own client secret. This page does not keep it."),
    ENGINES.map(engine),
  ];
}

export function volumeTab({ on, may }) {
  const keys = (...flags) => `eval "$(${command("volume", "keys", dotted(on), ...flags)})"`;
  return [
    h("p", { class: "muted" }, "Files go straight to and from storage, with short-lived keys for this volume alone."),
    section("Read", code(`${keys()}\naws s3 ls "$ICEFRONT_VOLUME/"`)),
    may("TABLE_WRITE_DATA") && section("Write", code(`${keys("--write")}\naws s3 cp FILE "$ICEFRONT_VOLUME/"`)),
  ];
}
