// Jobs: what they would do, how far they are, and what they did.

/** @import * as Api from "./types/api.js" */
/** @import { Columns, Pager } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, send } from "./api.js";
import { fill, h } from "./dom.js";
import { confirmDialog } from "./forms.js";
import { dotted, startsWith } from "./paths.js";
import { messageOf } from "./session.js";
import { newestFirst, pagedTable } from "./tables.js";
import { badge, button, formatCount, formatSize, muted, principalLink, time } from "./widgets.js";

const POLL_MS = 1000;
const JOBS_A_PAGE = 10;
/** The most tables whose reports are shown for one job or plan. */
const MAX_REPORTS = 20;

/**
 * Says what was done to a table, or in a plan, what would be.
 * @param {Api.TableReport} report
 * @param {boolean} isPlan
 */
function sentences(report, isPlan) {
  const into = ` (${formatSize(report.bytes_compacted)}) into ${formatCount(report.files_written)}`;
  const refs = report.refs_expired ?? [];
  const until = ", until their grace has passed";
  const branch = report.erased?.branch;
  /** @type {[count: number | undefined, planned: string, done: string, noun: string, rest?: string][]} */
  const steps = [
    [report.erased?.rows, "Erase", "Erased", "row", branch ? ` of the branch ${branch}` : ""],
    [report.files_compacted, "Compact", "Compacted", "data file", into],
    [report.deletes_applied, "Apply", "Applied", "delete file"],
    [report.manifests_merged, "Merge", "Merged", "manifest"],
    [report.snapshots_expired, "Expire", "Expired", "snapshot"],
    [refs.length, "Expire", "Expired", "ref", `: ${refs.join(", ")}`],
    [report.files_deleted, "Delete", "Deleted", "file", ` (${formatSize(report.bytes_deleted)})`],
    [report.snapshots_in_grace, "Keep the files of", "Kept the files of", "expired snapshot", until],
    [report.orphans, "Report", "Found", "orphan", ` (${formatSize(report.orphan_bytes)})`],
    [report.orphans_deleted, "Delete", "Deleted", "orphan"],
  ];
  for (const [name, rows] of Object.entries(report.erased?.rows_elsewhere ?? {}).reverse()) {
    steps.splice(1, 0, [rows, "Erase", "Erased", "row", ` of ${name}`]);
  }
  const taken = steps
    .filter(([count]) => count)
    .map(([count, planned, done, noun, rest = ""]) => {
      const plural = count === 1 ? "" : "s";
      return `${isPlan ? planned : done} ${formatCount(count)} ${noun}${plural}${rest}.`;
    });
  const unreached = (report.erased?.unreached ?? []).map((why) => `Not reached: ${why}.`);
  return [...taken, ...(report.notes ?? []), ...unreached, ...(report.error ? [`Failed: ${report.error}.`] : [])];
}

/**
 * The reports on the tables at or below an object.
 * @param {Api.TableReport[]} reports
 * @param {Api.ObjectPath} on
 * @param {boolean} isPlan
 */
export function reportList(reports, on, isPlan) {
  const own = reports.filter(({ object = [] }) => startsWith(object, on));
  const shown = own
    .slice(0, MAX_REPORTS)
    .map(({ object = [], ...report }) => [
      object.length > on.length && h("strong", {}, dotted(object)),
      sentences(report, isPlan).map((sentence) => h("div", {}, sentence)),
    ]);
  const others = own.length - shown.length;
  return own.length > 0 && [shown, others > 0 && h("div", {}, muted(`And ${formatCount(others)} more tables.`))];
}

/** @param {Api.JobDetails} job */
function isOpen({ status }) {
  return status === "queued" || status === "running";
}

/** @param {Api.JobDetails} job */
function progressOf({ status, kind, progress }) {
  if (status === "queued") {
    return muted(kind.startsWith("spark-") ? "Waiting for Spark" : "Waiting for a worker");
  }
  const { tables, tables_done, files, files_done, step } = progress;
  const label = `Table ${tables_done + 1} of ${Math.max(tables, 1)}: ${step}`;
  const bar = h("progress", { value: files ? files_done : tables_done, max: files || tables, "aria-label": label });
  return [bar, h("div", { class: "muted" }, label)];
}

/**
 * A cell that follows an open job while it is on the page, and reloads when the job's status changes.
 * @param {Api.JobDetails} job
 * @param {Reload} reload
 */
function followed(job, reload) {
  const cell = h("div", {}, progressOf(job));
  async function poll() {
    if (!cell.isConnected) {
      return;
    }
    try {
      const current = await get("/jobs/{id}", { id: job.id });
      if (current.status !== job.status) {
        return reload();
      }
      fill(cell, progressOf(current));
    } catch (error) {
      fill(cell, muted(`Its progress is not known. ${messageOf(error)}`));
    }
    setTimeout(poll, POLL_MS);
  }
  setTimeout(poll, POLL_MS);
  return cell;
}

/**
 * @param {Api.JobDetails} job
 * @param {Api.ObjectPath} on
 */
function outcomeOf({ kind, result, error }, on) {
  if (kind.endsWith("copy")) {
    return error ? `It failed: ${error}.` : muted("It worked on a restricted copy.");
  }
  const reports = reportList(result.tables, on, false);
  const isExplained = result.tables.some((report) => report.error);
  if (error && !(reports && isExplained)) {
    return [reports, h("div", {}, `It failed: ${error}.`)];
  }
  return reports || muted("Nothing was needed.");
}

/**
 * @param {Api.JobDetails} job
 * @param {Reload} reload
 */
function askToCancel({ id, on }, reload) {
  const reach = on?.length ? dotted(on) : "the workspace";
  confirmDialog(`Stop the job on ${reach}?`, "What it has done so far stays done.", "Stop", async () => {
    await send("DELETE", "/jobs/{id}", { params: { id } });
    await reload();
  });
}

/**
 * The jobs on an object and below it, and on those above it that the caller manages.
 * @param {Api.ObjectPath} on
 * @param {Reload} reload
 */
export function jobTable(on, reload) {
  /** @type {Columns<Api.JobDetails>} */
  const columns = {
    Asked: (job) => [time(job.created_at), h("div", { class: "muted" }, job.on && dotted(job.on))],
    By: (job) => principalLink(job.requested_by) ?? muted(job.kind.endsWith("copy") ? "a restriction" : "a setting"),
    Status: (job) => badge(job.status),
    Work: (job) => (isOpen(job) ? followed(job, reload) : outcomeOf(job, on)),
    "": (job) => isOpen(job) && button("Stop", () => askToCancel(job, reload)),
  };
  /** @type {Pager<Api.JobDetails>} */
  const pager = newestFirst(async (page) => (await get("/jobs", { on, ...page })).jobs, JOBS_A_PAGE);
  return pagedTable(pager, columns, h("p", {}, muted("There has been none lately.")));
}
