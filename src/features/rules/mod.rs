//! Rules on what a write may do: setting, removing and listing them. `icefront_core::rules` has
//! what each kind means, and `commit` enforces them.

pub mod binding;
pub mod cli;
mod earlier_commits;
mod quality;
pub mod types;
mod warnings;

pub(crate) use self::quality::read_delta;

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Name, Object, ObjectKind};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::rules::{NewRule, Rule, RuleMode};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::Upstream;

use self::binding::{DroppedColumn, bind};
use self::types::{Quality, QualityQuery, RuleList, RuleWarnings, RulesQuery, Warnings};
use crate::authorize::{Authorizer, Call, Plan, System};
use crate::components::Components;
use crate::features::columns::{ColumnReader, TableColumns};
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

const MAX_EXCEPTIONS: usize = 1000;

endpoints! {
    service: RuleService,

    /// List the rules that reach an object which the caller may see.
    ListRules {
        route: Get "/rules" as "list_rules",
        takes: Query<RulesQuery>,
        gives: OK RuleList,
        handler: |service, request, query| service.list(request.call, query),
    }

    /// Make a rule, or replace the one with this name. Needs `MANAGE` on its object, and on the old
    /// one's.
    SetRule {
        route: Put "/rules/{name}" as "set_rule",
        takes: Json<NewRule>,
        gives: NO_CONTENT RuleWarnings,
        handler: |service, request, body| service.set(request.call, &request.name()?, body),
    }

    /// Remove a rule. Needs `MANAGE` on its object.
    RemoveRule {
        route: Delete "/rules/{name}" as "remove_rule",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.remove(request.call, &request.name()?),
    }

    /// Judge a branch by the table's expectations, as its publishing would be. Needs
    /// `TABLE_READ_DATA`.
    Quality {
        route: Get "/quality" as "judge_quality",
        takes: Query<QualityQuery>,
        gives: OK Quality,
        handler: |service, request, query| service.quality(request.call, query),
    }
}

/// Keeps the rules on what a write may do, and judges tables by them on request.
pub struct RuleService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    files: Arc<Files>,
    principals: PrincipalLookup,
    columns: ColumnReader,
}

impl Service for RuleService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
            files: components.files.clone(),
            principals: PrincipalLookup::new(components),
            columns: ColumnReader::new(components),
        })
    }

    async fn reconcile(&self, system: &System) -> Result<()> {
        self.bind_inherited_rules(system).await
    }
}

impl RuleService {
    async fn list(&self, call: &Call, query: RulesQuery) -> Result<RuleList> {
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.audit_read(object);
            let mut rules: Vec<_> = access.rules_reaching(object).cloned().collect();
            if query.below {
                rules.extend(access.rules_below(object).into_iter().cloned());
            }
            Ok(rules)
        };
        let (rules, pinned) = self.authorizer.read_and_pin(call, list).await?;
        let rules = self.columns.current_rules(rules).await?;
        pinned.with_access(|access| RuleList {
            rules: rules
                .iter()
                .map(|rule| access.rule_details(rule, &access.caller))
                .collect(),
        })
    }

    /// Makes a rule, or replaces the one with its name.
    async fn set(&self, call: &Call, name: &str, request: NewRule) -> Result<RuleWarnings> {
        call.audit_intent([Verb::SetRule.alone().rule(name)]);
        let columns = self
            .columns
            .columns_if_named(call, &request.on, request.column.as_deref())
            .await?;
        let plan = |access: &Access<'_>| {
            let (mut changes, rule) =
                self.check_rule(access, name, &request, &columns, DroppedColumn::Rebind)?;
            changes.push(rule.clone().into());
            Ok((changes, [rule]))
        };
        let rules = self.authorizer.change(call, plan).await?;

        self.wait_for_earlier_commits(call, &rules, "The rule is stored", "Set the rule again")
            .await?;
        let warnings = self.unreachable_file_warnings(call, &rules).await;
        Ok(RuleWarnings(
            (!warnings.is_empty()).then_some(Warnings { warnings }),
        ))
    }

    async fn remove(&self, call: &Call, name: &str) -> Result<()> {
        call.audit_intent([Verb::RemoveRule.alone().rule(name)]);
        let plan = |access: &Access<'_>| {
            let Some((rule, Some(object))) = access.rule_named(&Name::new(name)?) else {
                return Err(ErrorKind::NotFound.with(format!("Rule does not exist: {name}")));
            };
            access.require(object, Privilege::Manage)?;
            Ok((vec![RecordWrite::RemoveRule(rule.id)], ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Builds a rule that the caller may set, with the records that its exceptions need first.
    pub(crate) fn check_rule(
        &self,
        access: &Access<'_>,
        name: &str,
        request: &NewRule,
        columns: &TableColumns,
        dropped: DroppedColumn,
    ) -> Result<Plan<Rule>> {
        let name = Name::new(name)?;
        let mut spec = request.rule_fields().to_spec()?;
        let object = access.object(&request.on)?;
        if request.except.len() > MAX_EXCEPTIONS {
            return Err(Error::bad_request(format!(
                "A rule has at most {MAX_EXCEPTIONS} names in `except`. Use a group"
            )));
        }
        access.require(object, Privilege::Manage)?;
        check_can_have_rules(access, object)?;

        let old = access.rule_named(&name).map(|(old, _)| &**old);
        if old.is_some_and(|old| !access.manages(old.on)) {
            let taken =
                format!("A rule on an object that you do not manage is named {name} already");
            return Err(ErrorKind::AlreadyExists.with(taken));
        }
        bind(&mut spec, object, old, columns, dropped)?;

        let mut except = BTreeSet::new();
        let mut records = Vec::new();
        for name in &request.except {
            let (principal, record) = self.principals.find(access, name)?;
            if except.insert(principal.id) {
                records.extend(record);
            }
        }

        let mut rule = Rule {
            id: Rule::id_of(access.workspace.id, &name),
            workspace: access.workspace.id,
            name,
            on: object.id(),
            spec,
            except: except.into_iter().collect(),
            mode: request.mode.unwrap_or(RuleMode::Refuse),
            since: old.map(|old| old.since).unwrap_or_default(),
        };
        // Setting the same rule again keeps its `since`.
        if old.is_none_or(|old| columns.settled(old) != columns.current(&rule)) {
            rule.since = Millis::now();
        }
        Ok((records, rule))
    }
}

/// Refuses an object that rules cannot be set on.
fn check_can_have_rules(access: &Access<'_>, object: Object<'_>) -> Result<()> {
    let is_received = access.receiving_schema(object).is_some()
        || matches!(object, Object::Container(schema) if access.share_at(schema).is_some());
    let why = match object.kind() {
        _ if is_received => "it comes through a share, and is read-only",
        ObjectKind::Workspace | ObjectKind::Catalog | ObjectKind::Schema | ObjectKind::Table => {
            return Ok(());
        }
        _ => "rules are for tables, and for the schemas, catalogs and workspace that hold them",
    };
    Err(Error::bad_request(format!(
        "The {} cannot have a rule: {why}",
        access.describe(object)
    )))
}
