// The results of a table's expectations: on a branch as it is now, and on recent commits.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Columns, Pager } from "./tables.js" */

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { field, form } from "./forms.js";
import { operationLink } from "./operation.js";
import { newestFirst, pagedTable, table } from "./tables.js";
import { badge, empty, mono, muted, notice, section, time } from "./widgets.js";

const MAX_COMMITS = 30;

/**
 * Says what all the results come to.
 * @param {Api.Quality} quality
 */
function verdict({ ref, passes, results }) {
  const hasBreach = results.some(({ outcome }) => outcome !== "passed");
  const name = ref === "main" ? "main" : `A publish of ${ref}`;
  if (!passes) {
    return notice("error", ref === "main" ? "main does not pass" : `${name} would be refused`);
  }
  return hasBreach ? notice("info", `${name} passes, with warnings`) : notice("good", `${name} passes`);
}

/**
 * A table of each rule's result on a branch or tag.
 * @param {Api.Quality} quality
 */
function resultTable({ results }) {
  return table(results, {
    Rule: (result) => h("strong", {}, result.rule),
    Expects: (result) => mono(result.expects),
    Mode: (result) => result.mode,
    Outcome: (result) => badge(result.outcome),
    Found: (result) => result.detail,
  });
}

/**
 * The section that checks a branch or tag as it is now, and begins with main.
 * @param {Api.ObjectPath} on
 */
async function branchSection(on) {
  const answer = h("div", { "aria-live": "polite" });
  /** @param {string} ref */
  const check = async (ref) => {
    fill(answer);
    const quality = await get("/quality", { on, ref });
    const nothing =
      ref === "main" ? "No expectation of a column has files to judge." : `No rule has anything to judge in ${ref}.`;
    fill(answer, quality.results.length ? [verdict(quality), resultTable(quality)] : h("p", {}, muted(nothing)));
  };
  await check("main");
  const refForm = form(field("Branch or tag", "ref", { value: "main" }), "Judge", ({ ref }) => check(ref));
  return section("Now", refForm, answer);
}

/**
 * The checks of a commit that did not pass, or a badge that says that all did.
 * @param {Api.Commit} commit
 */
function checksCell({ checks = [] }) {
  const failures = checks.filter((check) => check.outcome !== "passed");
  if (!failures.length) {
    return [badge("passed"), " ", muted(`all ${checks.length}`)];
  }
  return failures.map(({ outcome, rule, detail }) =>
    h("div", {}, badge(outcome), " ", h("strong", {}, rule), `: ${detail}`),
  );
}

/**
 * The section of recent commits that were checked.
 * @param {Api.ObjectPath} on
 */
async function commitsSection(on) {
  /** @type {Columns<Api.Commit>} */
  const columns = {
    When: (commit) => time(commit.created_at),
    Person: (commit) => commit.opener,
    Operation: (commit) => operationLink(commit.operation_id),
    Status: (commit) => badge(commit.status),
    Expectations: checksCell,
  };
  /** @type {Pager<Api.Commit>} */
  const pager = newestFirst(async (page) => (await get("/ledger", { on, judged: true, ...page })).commits, MAX_COMMITS);
  return section("Recent commits", await pagedTable(pager, columns, h("p", {}, muted("None was judged."))));
}

/**
 * The tab of a table's expectations and their results.
 * @param {CatalogObject} object
 */
export async function qualityTab({ on, may }) {
  const { rules } = await get("/rules", { on });
  if (!rules.length) {
    return empty("No expectations", h("p", {}, "A rule of the kind expect stops bad data at the commit."));
  }
  if (!may("TABLE_READ_DATA") && !may("MANAGE")) {
    return empty("The results are not yours to see", h("p", {}, "That takes TABLE_READ_DATA."));
  }
  return Promise.all([may("TABLE_READ_DATA") && branchSection(on), may("MANAGE") && commitsSection(on)]);
}
