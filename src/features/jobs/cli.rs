//! The command `job`, and following a job to its end.

use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Subcommand;
use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::jobs::{JobKind, JobStatus, Progress};
use icefront_core::maintenance::{Erased, TableReport};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::endpoint;
use super::types::{JobDetails, JobsQuery};
use crate::client::command::{Command, Page};
use crate::client::output::{Exit, Output, columns, plain_cells, print, printable};
use crate::client::remote::{ApiResponse, Remote};
use crate::http::query::Count;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// After this many looks at a job that no worker has taken, the wait is explained.
const PATIENT_POLLS: u32 = 50;

plain_cells!(JobKind, JobStatus);

#[derive(Subcommand)]
pub enum Jobs {
    /// List jobs, newest first
    List {
        /// Only those on this object, below it or above it
        #[arg(default_value = ".")]
        object: ObjectPath,
        /// Only those that are queued, running, done or failed
        #[arg(long)]
        status: Option<JobStatus>,
        #[command(flatten)]
        page: Page,
    },
    /// Show a job, with what it has done. Exits with 1 if it has failed
    Show {
        /// Its id
        id: ObjectId,
        /// Wait for its end
        #[arg(long)]
        wait: bool,
    },
    /// Cancel a job. What it has done stays
    Cancel {
        /// Its id
        id: ObjectId,
    },
}

impl Command for Jobs {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List {
                object,
                status,
                page,
            } => {
                let query = JobsQuery {
                    on: object,
                    status,
                    before: page.before.as_deref().map(str::parse).transpose()?,
                    limit: Count(page.limit),
                };
                let all = remote.call(endpoint::ListJobs, query).await?;
                output.show(&all, |all| {
                    columns!(&all.jobs; created_at, on, kind, status, requested_by, id, error)
                        .without_empty()
                        .print_as_table();
                })
            }
            Self::Show { id, wait: true } => show(&follow(remote, id).await?, output),
            Self::Show { id, .. } => {
                show(&remote.call_on(endpoint::ShowJob, id, ()).await?, output)
            }
            Self::Cancel { id } => {
                remote.call_on(endpoint::CancelJob, id, ()).await?;
                output.done(&format!("Cancelled the job {}.", id.0))
            }
        })
    }
}

/// Shows a job's progress on a terminal, and returns the job once it has ended.
pub async fn follow(remote: &Remote, id: ObjectId) -> Result<ApiResponse<JobDetails>> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}")?;
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let mut polls = 0;
    loop {
        let job = remote.call_on(endpoint::ShowJob, id, ()).await?;
        match job.value.status {
            JobStatus::Done | JobStatus::Failed => return Ok(job),
            JobStatus::Running => show_progress(&bar, &job.value.progress),
            JobStatus::Queued if polls == PATIENT_POLLS => eprintln!(
                "The job {} is waiting for a worker. It stays queued if you stop this command.",
                id.0
            ),
            JobStatus::Queued => {}
        }
        polls += 1;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn show_progress(bar: &ProgressBar, progress: &Progress) {
    let (table, tables) = (progress.tables_done + 1, progress.tables);
    bar.set_message(printable(&format!(
        "Table {table} of {tables}: {}",
        progress.step
    )));
    let (done, all) = match progress.files {
        0 => (progress.tables_done, tables),
        files => (progress.files_done, files),
    };
    bar.set_length(all);
    bar.set_position(done);
}

pub fn show(job: &ApiResponse<JobDetails>, output: Output) -> Exit {
    output.show(job, |job| {
        columns!([job]; id, kind, on, result.r#where, status, requested_by, created_at, ended_at, error).without_empty().print_as_lines();
        for table in &job.result.tables {
            print_report(table, false);
        }
        if job.kind == JobKind::Maintenance && job.status == JobStatus::Done && job.result.tables.is_empty() {
            print("No table needed anything.");
        }
    });
    match job.value.status {
        JobStatus::Failed => Exit::Failure,
        _ => Exit::Success,
    }
}

/// Prints what was done to a table, or with `is_plan`, what would be.
pub fn print_report(report: &TableReport, is_plan: bool) {
    let say = |count: u64, [planned, done]: [&str; 2], noun: &str, rest: &str| {
        if count > 0 {
            let verb = if is_plan { planned } else { done };
            let plural = match (count, noun) {
                (1, _) => noun.to_owned(),
                (_, "restricted copy") => "restricted copies".to_owned(),
                _ => format!("{noun}s"),
            };
            let line = format!("  {verb} {count} {plural}{rest}");
            print(&printable(&line));
        }
    };
    let expire = ["expire", "expired"];
    let delete = ["delete", "deleted"];
    let erased = report.erased.clone().unwrap_or_default();
    let dropped = if erased.is_dropped {
        format!(" (dropped, {})", erased.table_id.0)
    } else {
        String::new()
    };
    let (place, of_home) = match &erased.branch {
        Some(branch) => (format!("@{branch}"), format!(" of the branch {branch}")),
        None => (String::new(), " of main".to_owned()),
    };
    print(&printable(&format!("\n{}{place}{dropped}", report.object)));
    let erase = ["erase", "erased"];
    say(erased.rows, erase, "row", &of_home);
    for (name, rows) in &erased.rows_elsewhere {
        say(*rows, erase, "row", &format!(" of {name}"));
    }
    say(
        erased.files,
        ["remove", "removed"],
        "file",
        " with matching rows or their bounds",
    );
    say(erased.copies, delete, "restricted copy", "");

    let (bytes, written) = (ByteSize(report.bytes_compacted), report.files_written);
    let into = format!(" ({bytes}) into {written}");
    say(
        report.files_compacted,
        ["compact", "compacted"],
        "data file",
        &into,
    );
    say(
        report.deletes_applied,
        ["apply", "applied"],
        "delete file",
        "",
    );
    say(report.manifests_merged, ["merge", "merged"], "manifest", "");
    say(report.snapshots_expired, expire, "snapshot", "");
    let names = format!(": {}", report.refs_expired.join(", "));
    say(report.refs_expired.len() as u64, expire, "ref", &names);
    let size = format!(" ({})", ByteSize(report.bytes_deleted));
    say(report.files_deleted, delete, "file", &size);
    let keep = ["keep the files of", "kept the files of"];
    let until = ", until their grace has passed";
    say(report.snapshots_in_grace, keep, "expired snapshot", until);

    let (bytes, examples) = (ByteSize(report.orphan_bytes), &report.orphan_examples);
    let examples = format!(" ({bytes}), such as {}", examples.join(", "));
    say(report.orphans, ["report", "found"], "orphan", &examples);
    say(report.orphans_deleted, delete, "orphan", "");

    let spark = report
        .spark_job
        .map(|job| format!("Spark's job is {}.", job.0));
    let error = report
        .error
        .as_ref()
        .map(|error| format!("Failed: {error}."));
    let lines = report.notes.iter().cloned().chain(spark).chain(error);
    for line in lines.chain(report.erased.iter().flat_map(erasure_lines)) {
        print(&printable(&format!("  {line}")));
    }
}

fn erasure_lines(erased: &Erased) -> Vec<String> {
    let mut lines: Vec<_> = erased
        .unreached
        .iter()
        .map(|why| format!("Not reached: {why}."))
        .collect();
    match erased.confirmed_at {
        Some(at) => lines.push(format!("A last look at {at} found no match.")),
        None if lines.is_empty() && erased.files == 0 => {
            lines.push("No file has a match.".to_owned());
        }
        None => {}
    }
    lines
}
