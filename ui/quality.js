// What a table's expectations say of a branch, and what they said to its commits.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { field, form } from "./forms.js";
import { operationLink } from "./operation.js";
import { table } from "./tables.js";
import { badge, empty, mono, muted, section, time } from "./widgets.js";

const SHOWN = 30;

function judged({ results }, ref) {
  if (!results.length) {
    return h(
      "p",
      {},
      muted(ref === "main" ? "No expectation of a column has files to judge." : "It brings nothing new."),
    );
  }
  return table(results, {
    Rule: (one) => h("strong", {}, one.rule),
    Expects: (one) => mono(one.expects),
    Mode: (one) => one.mode,
    Outcome: (one) => badge(one.outcome),
    Found: (one) => one.detail,
  });
}

async function branches(on) {
  const answer = h("div", { "aria-live": "polite" });
  const judge = async ({ ref }) => {
    fill(answer);
    fill(answer, judged(await get("/quality", { on, ref }), ref));
  };
  await judge({ ref: "main" });
  return section("Now", form([field("Branch or tag", "ref", { value: "main" })], "Judge", judge), answer);
}

async function commits(on) {
  const checked = (await get("/ledger", { on, limit: SHOWN })).commits.filter((commit) => commit.checks);
  const objection = (one) => h("div", {}, badge(one.outcome), " ", h("strong", {}, one.rule), `: ${one.detail}`);
  const summary = ({ checks }) => {
    const objections = checks.filter((one) => one.outcome !== "passed");
    return objections.length ? objections.map(objection) : [badge("passed"), " ", muted(`all ${checks.length}`)];
  };
  const columns = {
    When: (commit) => time(commit.created_at),
    Person: (commit) => commit.opener,
    Operation: (commit) => operationLink(commit.operation_id),
    Status: (commit) => badge(commit.status),
    Expectations: summary,
  };
  return section("Recent commits", checked.length ? table(checked, columns) : h("p", {}, muted("None was judged.")));
}

export async function qualityTab(object) {
  const { rules } = await get("/rules", { on: object.on });
  if (!rules.some((rule) => rule.kind === "expect")) {
    return empty("No expectations", h("p", {}, "A rule of the kind expect stops bad data at the commit."));
  }
  if (!object.may("TABLE_READ_DATA") && !object.may("MANAGE")) {
    return empty("The results are not yours to see", h("p", {}, "That takes TABLE_READ_DATA."));
  }
  return Promise.all([
    object.may("TABLE_READ_DATA") && branches(object.on),
    object.may("MANAGE") && commits(object.on),
  ]);
}
