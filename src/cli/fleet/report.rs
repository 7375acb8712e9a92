//! How the fleet commands show their findings and their progress.

use std::collections::BTreeMap;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::client::output::{Exit, Output, columns, plain_cells, print};
use crate::fleet::{Finding, Verdict};

plain_cells!(Verdict);

/// How much of the findings people are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    EveryFinding,
    /// The findings that are not OK, and a count for each verdict and topic.
    Summary,
}

/// Prints findings, and returns the exit code of the worst one.
pub fn show_findings(output: Output, findings: &[Finding], detail: Detail) -> Exit {
    output.json_or(&json!({"findings": findings}), || {
        let shown: Vec<_> = findings
            .iter()
            .filter(|finding| detail == Detail::EveryFinding || finding.verdict != Verdict::Ok)
            .collect();
        if !shown.is_empty() {
            columns!(shown; verdict, topic, dataset, upstream, detail)
                .without_empty()
                .print_as_table();
        }
        if detail == Detail::Summary {
            print_counts(findings);
        }
        if findings.is_empty() {
            print("Nothing to do.");
        } else if findings
            .iter()
            .any(|finding| finding.verdict == Verdict::Planned)
        {
            eprintln!("This is a plan. Nothing was changed; add --apply to carry it out.");
        }
    });

    match findings.iter().map(|finding| finding.verdict).max() {
        Some(Verdict::Wrong) => Exit::Failure,
        Some(Verdict::CouldNotTell) => Exit::CouldNotTell,
        _ => Exit::Success,
    }
}

fn print_counts(findings: &[Finding]) {
    let mut counts = BTreeMap::new();
    for finding in findings {
        *counts.entry((finding.verdict, finding.topic)).or_insert(0) += 1;
    }
    for ((verdict, topic), count) in counts {
        print(&format!("{count} {topic} ({verdict})"));
    }
}

/// Returns a callback that shows progress: a bar on a terminal, and elsewhere a line for each tenth
/// of long work. Dropping it clears the bar.
pub fn progress(doing: &'static str) -> impl Fn(usize, usize) + Sync {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_message(doing)
        .with_finish(indicatif::ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if bar.is_hidden() && total >= 100 && done.is_multiple_of(total / 10) {
            eprintln!("{doing}: {}%", 100 * done / total);
        }
    }
}
