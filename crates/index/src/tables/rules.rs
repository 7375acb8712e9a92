use icefront_core::rules::Rule;
use icefront_core::snapshot::RecordWrite;

use super::{ALL_ROWS, Synced};
use crate::sql::{Row, Value, json, text, time};

pub const TABLE: Synced = Synced {
    name: "rules",
    columns: &[
        "id",
        "workspace_id",
        "name",
        "object_id",
        "demand",
        "except_ids",
        "mode",
        "since",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveRule),
};

pub fn values(rule: &Rule) -> Vec<Value> {
    let Rule {
        id,
        workspace,
        name,
        on,
        demand,
        except,
        mode,
        since,
    } = rule;
    vec![
        text(id),
        text(workspace),
        text(name),
        text(on),
        json(demand),
        json(except),
        text(mode),
        time(*since),
    ]
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(Rule {
        id: row.parse("id")?,
        workspace: row.parse("workspace_id")?,
        name: row.parse("name")?,
        on: row.parse("object_id")?,
        demand: row.json("demand")?,
        except: row.json("except_ids")?,
        mode: row.parse("mode")?,
        since: row.time("since")?,
    }))
}
