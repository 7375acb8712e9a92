//! The command `operation undo`.

use anyhow::Result;
use clap::Args;

use super::types::UndoReport;
use super::{endpoint, types};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print};
use crate::client::remote::Remote;

#[derive(Args)]
pub struct Undo {
    /// The id of an operation, a label or an earlier undo
    id: String,
    /// Carry the plan out. Without this, it is only shown
    #[arg(long)]
    apply: bool,
    /// Also discard what others have committed on top
    #[arg(long)]
    force: bool,
    /// Take back the rest, if there is something that cannot be taken back
    #[arg(long)]
    partial: bool,
    /// Refuse if the plan is no longer the one that was shown with this digest
    #[arg(long, value_name = "DIGEST")]
    plan: Option<String>,
}

impl Command for Undo {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Self {
            id,
            apply,
            force,
            partial,
            plan,
        } = self;
        let request = types::Undo {
            dry_run: true,
            force,
            partial,
            plan,
        };
        let planned = remote
            .call_on(endpoint::UndoOperation, &id, request.clone())
            .await?;
        if !apply || planned.value.changes_nothing() {
            return Ok(output.show(&planned, |plan| {
                show_plan(plan);
                if !plan.changes_nothing() {
                    eprintln!(
                        "This is a plan. Nothing was changed; add --apply --plan {} to carry it out.",
                        plan.plan
                    );
                }
            }));
        }

        if !output.json {
            show_plan(&planned.value);
        }
        let request = types::Undo {
            dry_run: false,
            plan: Some(planned.value.plan),
            ..request
        };
        let applied = remote
            .call_on(endpoint::UndoOperation, &id, request)
            .await?;
        Ok(output.show(&applied, |report| {
            if let Some(own_id) = &report.id {
                print(&format!("Undone, as {own_id}. That id can be undone too."));
            }
        }))
    }
}

fn show_plan(plan: &UndoReport) {
    if let Some(earlier) = &plan.undone_by {
        print(&format!("It has had an undo already, {earlier}."));
    }
    if plan.changes_nothing() {
        print("No name, branch or tag has to go back.");
    }
    if !plan.tables.is_empty() {
        columns!(&plan.tables; object, r#ref, from, to, by, discards).print_as_table();
    }
    if !plan.names.is_empty() {
        columns!(&plan.names; from, to, by, discards, dataset).print_as_table();
    }
    for (heading, rows) in [
        ("This cannot be taken back:", &plan.impossible),
        ("This stays as it is:", &plan.stays),
    ] {
        if !rows.is_empty() {
            print(heading);
            columns!(rows; object, what).print_as_table();
        }
    }
    if !plan.atomic {
        print("This takes several steps. If it stops half-way, run it again.");
    }
}
