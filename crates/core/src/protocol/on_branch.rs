//! Turns a commit that an engine means for `main` into one to a branch's ref.

use serde_json::{Value, json};

use super::columns::Schema;
use super::commit::TableCommit;
use super::json::{Object, to_json};
use super::metadata;
use super::splice::Splice;
use super::table_state::TableState;
use super::updates::Step;
use crate::error::{Error, Result};
use crate::ledger::MAIN;

const NO_UPDATE: &str = r#"{"action":"set-properties","updates":{}}"#;
/// The properties that Spark adds by itself when it replaces a table's rows.
const SPARKS_DEFAULTS: [&str; 2] = ["owner", "write.parquet.compression-codec"];

impl<'a> TableCommit<'a> {
    /// `shown` is the table as the branch shows it. All but snapshots is the same for every ref of
    /// a table, so any other update is refused, unless it changes nothing.
    pub fn rewrite_for_branch(
        &self,
        splice: &mut Splice<'a>,
        name: &str,
        shown: &TableState,
    ) -> Result<()> {
        let mut moves = self
            .updates
            .steps
            .iter()
            .filter(|step| matches!(step, Step::SetRef { .. } | Step::RemoveRef(_)));
        if matches!(moves.next_back(), Some(Step::RemoveRef(last)) if last == MAIN) {
            return Err(Error::bad_request(format!(
                "On a branch, {} cannot be left with no snapshot. Delete its rows instead",
                self.ident
            )));
        }

        for requirement in self.requirements()? {
            if requirement
                .get::<String>("ref")?
                .is_some_and(|required| required == MAIN)
            {
                splice.set_text(&requirement, "ref", name);
            } else if let Some(uuid) = shown.uuid.filter(|_| shown.meets(&requirement)) {
                // `main` may have another schema by now.
                splice.replace(
                    requirement.text,
                    &json!({"type": "assert-table-uuid", "uuid": uuid}).to_string(),
                );
            }
        }

        for update in self.update_objects()? {
            let action: String = update.require("action")?;
            match action.as_str() {
                "add-snapshot" | "set-statistics" | "set-partition-statistics" => {}
                "set-snapshot-ref" | "remove-snapshot-ref"
                    if update.require::<String>("ref-name")? == MAIN =>
                {
                    splice.set_text(&update, "ref-name", name);
                }
                _ if self.changes_nothing(&update, &action, shown)? => {
                    splice.replace(update.text, NO_UPDATE);
                }
                _ => return Err(self.refusal_on_branch(&action)),
            }
        }
        Ok(())
    }

    fn changes_nothing(
        &self,
        update: &Object<'_>,
        action: &str,
        shown: &TableState,
    ) -> Result<bool> {
        const LAST_ADDED: i64 = -1;
        let counters = &shown.counters;
        let keeps = |key, own: Option<i64>| {
            update
                .get(key)
                .map(|id| id == own || id == Some(LAST_ADDED))
        };
        let replaces_rows = self
            .updates
            .steps
            .iter()
            .any(|step| matches!(step, Step::RemoveRef(_)));
        Ok(match action {
            "add-schema" => {
                let added: Schema =
                    metadata::read(update.require_object("schema")?.text.as_bytes())?;
                shown
                    .layout
                    .current_schema()
                    .is_some_and(|own| to_json(&own.fields) == to_json(&added.fields))
            }
            "set-current-schema" => keeps("schema-id", counters.current_schema_id)?,
            "set-default-spec" => keeps("spec-id", counters.default_spec_id)?,
            "set-default-sort-order" => keeps("sort-order-id", counters.default_sort_order_id)?,
            "upgrade-format-version" => {
                update.get("format-version")? == Some(counters.format_version)
            }
            "set-location" => {
                update.get::<Value>("location")? == Some(shown.location.as_str().into())
            }
            "set-properties" => self.properties_set.iter().all(|(key, value)| {
                shown.properties.get(key) == Some(value)
                    || (replaces_rows && SPARKS_DEFAULTS.contains(&key.as_str()))
            }),
            "remove-properties" => self
                .properties_removed
                .iter()
                .all(|key| !shown.properties.contains_key(key)),
            _ => false,
        })
    }

    fn refusal_on_branch(&self, action: &str) -> Error {
        let what = match action {
            "add-schema" | "set-current-schema" => "its schema",
            "set-properties" | "remove-properties" => "its properties",
            "set-snapshot-ref" | "remove-snapshot-ref" => "its branches and tags",
            "remove-snapshots" => "its history",
            _ => "its layout",
        };
        Error::bad_request(format!(
            "A branch can change only the rows of {}, since it shares {what} with main. \
             For more, drop or rename it on the branch, and create another",
            self.ident
        ))
    }
}
