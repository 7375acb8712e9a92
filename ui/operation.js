// The page of an operation or a label: its commits, and the way to take them back.

import { get, send } from "./api.js";
import { h } from "./dom.js";
import { ask, checkbox } from "./forms.js";
import { dotted, go } from "./paths.js";
import { table } from "./tables.js";
import { badge, button, empty, facts, link, mono, muted, notice, time, toast } from "./widgets.js";

const address = (id) => `#/operation/${encodeURIComponent(id)}`;

export function operationLink(id) {
  return id != null && h("a", { href: address(id) }, mono(id));
}

function leftAlone(tone, title, all) {
  const line = ({ object, what }) => h("li", {}, object && `${dotted(object)}: `, what);
  return all.length > 0 && notice(tone, title, h("ul", {}, all.map(line)));
}

const NAME_COLUMNS = {
  Now: ({ from }) => (from ? dotted(from) : muted("a dropped one")),
  "Changed by": (one) => one.by.join(", "),
  "Is then": ({ from, to }) => (to ? `${from ? "renamed to" : "undropped as"} ${dotted(to)}` : "dropped"),
};

/** What an operation was opened for. Its targets and inputs are told only to its parties and to managers. */
function terms({ executor, targets, inputs }) {
  const list = (all) => all.map((on, at) => [at > 0 && ", ", link(on)]);
  return facts({
    "Run by": executor,
    Writes: targets?.length > 0 && list(targets),
    Reads: inputs?.length > 0 && list(inputs),
  });
}

/** Shows the whole plan first. What is then carried out is that plan, or nothing. */
async function askToUndo(id) {
  const [path, askedAt] = [`/operations/${encodeURIComponent(id)}/undo`, location.hash];
  const { tables, names, atomic, impossible, stays, plan } = await send("POST", path, {
    dry_run: true,
    force: true,
    partial: true,
  });
  if (location.hash !== askedAt) {
    return;
  }
  if (!tables.length && !names.length) {
    const why = impossible.map(({ what }) => `${what}.`).join(" ") || "No name, branch or tag has to go back.";
    return toast(`There is nothing to undo. ${why}`, "bad");
  }
  const others = [...new Set([...tables, ...names].flatMap((one) => one.discards))];
  const columns = {
    Table: (one) => dotted(one.object),
    Ref: (one) => one.ref,
    "Committed by": (one) => one.by.join(", "),
    "Goes back to": ({ ref, to }) =>
      to ? h("code", { class: "whole" }, to) : muted(ref === "main" ? "an empty table" : "not existing"),
  };
  const body = [
    tables.length > 0 && table(tables, columns),
    names.length > 0 && table(names, NAME_COLUMNS),
    !atomic && h("p", {}, "This takes several steps. If it stops half-way, undo again."),
    leftAlone("info", "This stays as it is", stays),
    leftAlone("error", "This cannot be taken back", impossible),
    impossible.length > 0 && checkbox("Take back the rest", "partial", { required: true }),
    others.length > 0 &&
      checkbox(`Also discard what was committed on top, by ${others.join(", ")}`, "force", { required: true }),
  ];
  const dialog = ask(`Undo ${id}?`, body, "Undo", async ({ force, partial }) => {
    const done = await send("POST", path, { force: Boolean(force), partial: Boolean(partial), plan });
    toast(`Undid ${id}.`);
    go(address(done.id));
  });
  dialog.classList.add("wide");
  dialog.querySelector(".primary").classList.add("danger");
  dialog.querySelector(".buttons > :last-child").focus();
}

export async function operationPage(_, [id]) {
  // Whoever may write its tables can undo it, without being shown its commits.
  const report = await get(`/operations/${encodeURIComponent(id)}`).catch((error) => {
    if (error.status !== 404) {
      throw error;
    }
  });
  const columns = {
    When: (commit) => time(commit.created_at),
    Table: (commit) => (commit.dataset ? link(commit.dataset) : muted("gone")),
    Change: (commit) => [commit.change, commit.updates.map((words) => h("div", {}, muted(words)))],
    Person: (commit) => commit.opener,
    Status: (commit) => badge(commit.status),
  };
  const none = report
    ? empty("No commits", h("p", {}, "It may have only read, or only made, renamed or dropped tables."))
    : empty(
        "It does not exist, or you may not see its commits",
        h("p", {}, "They are for its parties, and for managers."),
      );
  const undo = button("Undo", () => askToUndo(id));
  return [
    h(
      "div",
      { class: "title" },
      h("h2", {}, mono(id)),
      report && badge(report.status),
      h("div", { class: "buttons" }, undo),
    ),
    report?.opener && h("p", { class: "muted" }, `Opened by ${report.opener}, `, time(report.opened_at)),
    report?.opener && terms(report),
    report?.commits.length ? table(report.commits, columns) : none,
  ];
}
