// What to paste into an engine or a shell to use an object.

import { base, me } from "./api.js";
import { h } from "./dom.js";
import { command, dotted, shellWord } from "./paths.js";
import { code, section } from "./widgets.js";

const quoted = (mark) => (name) => mark + name.replaceAll(mark, mark + mark) + mark;

/** In the order of the blocks of engines.txt: how a value is written there, and a first query. */
const ENGINES = [
  {
    name: "DuckDB",
    write: (value) => value.replaceAll("'", "''"),
    query: (on) => `SELECT * FROM lake.${on.slice(1).map(quoted('"')).join(".")} LIMIT 10;`,
  },
  {
    name: "PyIceberg",
    write: (value) => JSON.stringify(value).slice(1, -1),
    query: (on) =>
      `rows = catalog.load_table((${on
        .slice(1)
        .map((name) => JSON.stringify(name))
        .join(", ")})).scan(limit=10).to_arrow()`,
  },
  {
    name: "Spark",
    write: shellWord,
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
    CLIENT_ID: me.clientId ?? "YOUR_CLIENT_ID",
    CLIENT_SECRET: "YOUR_CLIENT_SECRET",
  };
  const engine = ({ name, write, query }, at) => {
    const settings = blocks[at].replace(/^.*\n/, "").replace(/\$([A-Z_]+)/g, (_, key) => write(values[key]));
    const reads = kind === "table" || (kind === "view" && name === "Spark");
    return section(name, code(settings), reads && code(query(on)));
  };
  return [
    h("p", { class: "muted" }, "Put in your own client secret. This page does not keep it."),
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
