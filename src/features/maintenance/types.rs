//! The requests and answers of the routes for maintenance.

use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::maintenance::{MaintenanceOptions, Orphans, Overrides, TableReport};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct MaintenanceTarget {
    /// A table, or a schema, a catalog or the workspace.
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSetting {
    /// A table, or the schema, the catalog or the workspace whose tables it is to reach.
    pub on: ObjectPath,
    /// For how long snapshots are kept. The default is `7days`.
    pub keep: Option<String>,
    /// How many of a branch's snapshots are kept, however old they are. The default is 20.
    pub min_snapshots: Option<u32>,
    /// The default is `report`.
    pub orphans: Option<Orphans>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// A table, or the schema, the catalog or the workspace whose tables are to be maintained.
    pub on: ObjectPath,
    /// Whether to answer with the plan, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// As in a setting. What is left out is as each table's nearest setting has it.
    pub keep: Option<String>,
    pub min_snapshots: Option<u32>,
    pub orphans: Option<Orphans>,
}

/// A job that has been queued, with 202, or for a dry run a plan, with 200.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RunAnswer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<ObjectId>,
    /// The tables that need something, have a note, or would fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tables: Option<Vec<TableReport>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NearestSetting {
    /// Null if no setting reaches the object.
    #[schema(required)]
    pub setting: Option<Setting>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Setting {
    /// The object that it is on.
    pub on: ObjectPath,
    pub keep: String,
    pub min_snapshots: u32,
    pub orphans: Orphans,
}

impl Setting {
    pub fn new(on: Vec<String>, options: MaintenanceOptions) -> Self {
        Self {
            on: ObjectPath(on),
            keep: humantime::format_duration(options.keep).to_string(),
            min_snapshots: options.min_snapshots,
            orphans: options.orphans,
        }
    }

    pub fn options(&self) -> Result<MaintenanceOptions> {
        let all = read_options(
            Some(&self.keep),
            Some(self.min_snapshots),
            Some(self.orphans),
        )?;
        Ok(all.over(MaintenanceOptions::default()))
    }
}

/// Checks the options that a request gives.
pub fn read_options(
    keep: Option<&str>,
    min_snapshots: Option<u32>,
    orphans: Option<Orphans>,
) -> Result<Overrides> {
    let parse = |text| {
        humantime::parse_duration(text).map_err(|_| {
            Error::bad_request(format!(
                "`keep` is a length of time, such as 7days or 12h, and not {text:?}"
            ))
        })
    };
    if min_snapshots == Some(0) {
        return Err(Error::bad_request("`min_snapshots` is at least 1"));
    }
    Ok(Overrides {
        keep: keep.map(parse).transpose()?,
        min_snapshots,
        orphans,
    })
}
