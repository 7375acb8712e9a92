//! Reads what a workspace was like at an earlier time: its names, and the commits around then.

use std::ops::ControlFlow;
use std::sync::Arc;

use icefront_core::catalog::{CommitId, Container, Level, ObjectId, PrincipalId, Properties};
use icefront_core::error::Result;
use icefront_core::feed::Place;
use icefront_core::ledger::LedgerEntry;
use icefront_core::mounts::Past;
use icefront_core::time::Millis;

use super::ledger::{self, OPEN, SETTLED};
use crate::Index;
use crate::record_table::WriteContext;
use crate::sql::{Query, Row, int, query, text, time};

/// How many commits are read on each side of a time. More than one is needed only of those that
/// were under way at once.
const COMMITS_AROUND: usize = 64;

/// Which of a table's commits are wanted.
#[derive(Clone, Copy)]
pub enum Changing {
    Main,
    Schema,
}

/// Returns the statement that keeps a container as it was, if it is about to lose its name.
pub(super) fn keep_container(
    id: ObjectId,
    new: Option<&Container>,
    context: &WriteContext<'_>,
) -> Vec<Query> {
    let loses_name = |old: &&Arc<Container>| {
        old.level != Level::Workspace && new.is_none_or(|new| new.name != old.name)
    };
    let Some(old) = context.before.container(id).filter(loses_name) else {
        return Vec::new();
    };
    let insert = "INSERT INTO former_containers (id, version, workspace_id, parent_id, name, created_at, at) \
                  VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
    let version = context.before.version.number;
    vec![query(
        insert,
        [
            text(id),
            int(version),
            text(old.workspace),
            text(old.parent),
            text(&old.name),
            time(old.created_at),
            time(context.at),
        ],
    )]
}

fn read_container(row: &Row) -> sqlx::Result<Container> {
    let workspace = row.parse("workspace_id")?;
    let parent = row.parse("parent_id")?;
    Ok(Container {
        id: row.parse("id")?,
        level: if parent == workspace {
            Level::Catalog
        } else {
            Level::Schema
        },
        workspace,
        parent,
        name: row.parse("name")?,
        owner: PrincipalId::NONE,
        properties: Properties::new(),
        warehouse: String::new(),
        created_at: row.time("created_at")?,
    })
}

/// Returns the queries for a table's commits that began before a time, after it, and that are open.
pub(super) fn select_around(dataset: ObjectId, at: Millis, changing: Changing) -> Vec<Query> {
    // The pattern only spares parsing most entries.
    let pattern = match changing {
        Changing::Main => r#"%"name":"main"%"#,
        Changing::Schema => r#"%"sets_schema":true%"#,
    };
    let values = [
        text(dataset),
        text(pattern),
        text(CommitId::first_at(Millis(at.0 + 1))),
    ];
    let settled = |side: &str, order: &str| {
        let condition = format!(
            "dataset_id IN ($1, $1) AND {SETTLED} AND commit_id {side} $3 AND evidence LIKE $2 AND status <> 'rejected' \
             ORDER BY dataset_id {order}, commit_id {order} LIMIT {COMMITS_AROUND}"
        );
        query(&ledger::select(&condition), values.clone())
    };
    let open = ledger::select(&format!("{OPEN} AND dataset_id = $1 AND evidence LIKE $2"));
    // The open ones come first, so that one which is settled meanwhile is not missed.
    vec![
        query(&open, values[..2].to_vec()),
        settled("<", "DESC"),
        settled(">=", "ASC"),
    ]
}

impl Index {
    /// Tells `past` of a workspace's changes of names that it lacks, up to `version` at least.
    pub async fn catch_up_past(
        &self,
        workspace: ObjectId,
        past: &mut Past,
        version: i64,
    ) -> Result<()> {
        let since = "WHERE workspace_id = $1 AND version > $2 AND at > $3 ORDER BY version";
        let values = [text(workspace), int(past.version), time(past.at)];
        let containers = query(
            &format!("SELECT * FROM former_containers {since}"),
            values.clone(),
        );
        for container in self.select(containers, read_container).await? {
            past.note_container(container);
        }

        let mut has_changes = false;
        let note = |row: &Row| {
            let place = |column| row.json::<Option<Place>>(column);
            past.note_dataset(
                row.parse("dataset_id")?,
                row.int("version")?,
                place("old_place")?.as_ref(),
                place("new_place")?.as_ref(),
            );
            has_changes = true;
            Ok(ControlFlow::Continue(()))
        };
        let names = query(
            &format!("SELECT dataset_id, version, old_place, new_place FROM name_changes {since}"),
            values,
        );
        self.run(self.database.visit(names, note)).await?;

        if has_changes {
            let select = "SELECT dataset_id, heir_id FROM predecessors JOIN datasets ON id = dataset_id \
                          WHERE workspace_id = $1 AND passes_grants = 1";
            let read = |row: &Row| Ok((row.parse("dataset_id")?, row.parse("heir_id")?));
            past.set_heirs(self.select(query(select, [text(workspace)]), read).await?);
        }
        past.version = version;
        Ok(())
    }

    /// Returns the entries of the commits nearest to a time that change `main` or the schema, and
    /// that were not rejected.
    pub async fn commits_around(
        &self,
        dataset: ObjectId,
        at: Millis,
        changing: Changing,
    ) -> Result<Vec<LedgerEntry>> {
        self.run(async {
            let answers = self
                .database
                .fetch_all(select_around(dataset, at, changing))
                .await?;
            answers
                .iter()
                .flat_map(|answer| &answer.rows)
                .map(ledger::read)
                .collect()
        })
        .await
    }

    /// Returns a workspace's schemas and catalogs as they were before each rename or drop.
    pub async fn former_containers(&self, workspace: ObjectId) -> Result<Vec<Container>> {
        let select = "SELECT * FROM former_containers WHERE workspace_id = $1";
        self.select(query(select, [text(workspace)]), read_container)
            .await
    }

    pub async fn prune_former_containers(&self, before: Millis) -> Result<()> {
        self.prune("former_containers", "at", "at < $1", time(before))
            .await
    }
}
