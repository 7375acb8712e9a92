//! Setting, removing and listing rules.

pub mod binding;
pub mod cli;
mod quality;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Name, Object, ObjectKind};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::LedgerEntry;
use icefront_core::rules::{NewRule, Rule, RuleKind, RuleMode};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use icefront_files::{Fault, Files};
use icefront_index::{Index, LedgerFilter};
use icefront_runtime::config::Config;
use icefront_upstream::{Upstream, pauses};
use tokio::time::{sleep, timeout_at};

use self::binding::{DroppedColumn, bind};
use self::types::{Quality, QualityQuery, RuleList, RuleWarnings, RulesQuery, Warnings};
use crate::authorize::{Authorizer, Call, Plan, System};
use crate::components::Components;
use crate::features::columns::{ColumnReader, Columns};
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

/// How long after a rule's `since` a commit may still have missed it: storing the rule takes time, and clocks differ.
const STORING_TIME: Duration = Duration::from_mins(1);
/// In how many stores one request tries whether files can be read.
const MAX_STORES_TRIED: usize = 32;
const MAX_EXCEPTIONS: usize = 1000;

endpoints! {
    service: RuleService,

    /// List the rules that reach an object which the caller may see.
    ListRules {
        route: Get "/rules" as "list_rules",
        takes: Query<RulesQuery>,
        gives: OK RuleList,
        handler: |service, request, query| service.rules(request.call, query),
    }

    /// Make a rule, or replace the one with this name. Needs `MANAGE` on its object, and on the old
    /// one's.
    SetRule {
        route: Put "/rules/{name}" as "set_rule",
        takes: Json<NewRule>,
        gives: NO_CONTENT RuleWarnings,
        handler: |service, request, body| service.set_rule(request.call, &request.name()?, body),
    }

    /// Remove a rule. Needs `MANAGE` on its object.
    RemoveRule {
        route: Delete "/rules/{name}" as "remove_rule",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.remove_rule(request.call, &request.name()?),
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
    /// Makes a rule, or replaces the one with its name.
    pub async fn set_rule(
        &self,
        call: &Call,
        name: &str,
        request: NewRule,
    ) -> Result<RuleWarnings> {
        call.intends([Verb::SetRule.alone().rule(name)]);
        let columns = self
            .columns
            .columns_at(
                call,
                request.column.as_ref().map(|_| &request.on).as_slice(),
            )
            .await?;
        let plan = |access: &Access<'_>| {
            let (mut changes, rule) =
                self.check_rule(access, name, &request, &columns, DroppedColumn::Rebind)?;
            changes.push(rule.clone().into());
            Ok((changes, [rule]))
        };
        let rules = self.authorizer.change(call, plan).await?;
        self.outwait_commits(call, &rules, "The rule is stored", "Set the rule again")
            .await?;
        let warnings = self.unreachable_files(call, &rules).await;
        Ok(RuleWarnings(
            (!warnings.is_empty()).then_some(Warnings { warnings }),
        ))
    }

    /// A rule that the caller may set, and the records that its exceptions need first.
    pub(crate) fn check_rule(
        &self,
        access: &Access<'_>,
        name: &str,
        request: &NewRule,
        columns: &Columns,
        dropped: DroppedColumn,
    ) -> Result<Plan<Rule>> {
        let name = Name::new(name)?;
        let mut demand = request.terms().demand()?;
        let object = access.object(&request.on)?;
        if request.except.len() > MAX_EXCEPTIONS {
            return Err(Error::bad_request(format!(
                "A rule has at most {MAX_EXCEPTIONS} names in `except`. Use a group"
            )));
        }
        access.require(object, Privilege::Manage)?;
        check_object(access, object)?;
        if access
            .rule_named(&name)
            .is_some_and(|(old, _)| !access.manages(old.on))
        {
            let taken =
                format!("A rule on an object that you do not manage is named {name} already");
            return Err(ErrorKind::AlreadyExists.with(taken));
        }
        let old = access.rule_named(&name).map(|(old, _)| &**old);
        bind(&mut demand, object, old, columns, dropped)?;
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
            demand,
            except: except.into_iter().collect(),
            mode: request.mode.unwrap_or(RuleMode::Refuse),
            since: old.map(|old| old.since).unwrap_or_default(),
        };
        if old.is_none_or(|old| columns.current(old) != columns.current(&rule)) {
            rule.since = Millis::now();
        }
        Ok((records, rule))
    }

    /// Waits for the commits that may have passed before these rules, which are stored, so that none lands after a
    /// success. The error begins with `done`, and advises `repeat`.
    pub(crate) async fn outwait_commits(
        &self,
        call: &Call,
        rules: &[Rule],
        done: &str,
        repeat: &str,
    ) -> Result<()> {
        let rules: Vec<_> = rules
            .iter()
            .filter(|rule| rule.mode == RuleMode::Refuse)
            .collect();
        let Some(workspace) = rules.first().map(|rule| rule.workspace) else {
            return Ok(());
        };
        let may_land = async || {
            let filter = LedgerFilter {
                open_only: true,
                with_watched: true,
                ..LedgerFilter::of(workspace, u32::MAX)
            };
            self.index.entries(filter).await
        };
        // The ones that are waited for, each with its table's name.
        let mut earlier = BTreeMap::new();
        let wait = async {
            let entries = may_land().await?;
            let find = |access: &Access<'_>| {
                let may_have_missed = |entry: &LedgerEntry, rule: &Rule| {
                    entry.created_at < rule.since + STORING_TIME
                        && access.is_within(entry.dataset, &[rule.on])
                };
                let missed = entries
                    .iter()
                    .filter(|entry| rules.iter().any(|rule| may_have_missed(entry, rule)));
                Ok(missed
                    .map(|entry| (entry.commit, access.path_of(entry.dataset)))
                    .collect())
            };
            earlier = self.authorizer.read(call, find).await?;
            for pause in pauses() {
                if earlier.is_empty() {
                    break;
                }
                sleep(pause).await;
                let left: BTreeSet<_> =
                    may_land().await?.iter().map(|entry| entry.commit).collect();
                earlier.retain(|commit, _| left.contains(commit));
            }
            Ok::<_, Error>(())
        };
        let waited = timeout_at(call.deadline(&self.config.commits), wait).await;
        let doubt = match earlier.first_key_value() {
            None if matches!(waited, Ok(Ok(()))) => return Ok(()),
            None => "icefront could not find out whether an earlier commit is still on its way"
                .to_owned(),
            Some((commit, table)) => {
                let table = table
                    .as_ref()
                    .map_or_else(|| "a table".to_owned(), |names| names.join("."));
                format!("the earlier commit {commit} to {table} is still on its way, and may land")
            }
        };
        Err(ErrorKind::StateUnknown.with(format!(
            "{done}, and binds every new commit. But {doubt}. {repeat} to wait again"
        )))
    }

    /// A warning for each store whose files one of these rules goes by, and which the gateway cannot read.
    pub(crate) async fn unreachable_files(&self, call: &Call, rules: &[Rule]) -> Vec<String> {
        let consequence = |rule: &Rule| match (rule.demand.kind(), rule.mode) {
            (RuleKind::AppendOnly, _) => {
                Some("append-only believes what each snapshot calls itself")
            }
            (RuleKind::Expect, RuleMode::Refuse) => Some("expectations refuse every write to main"),
            (RuleKind::Expect, RuleMode::Warn) => Some("expectations warn of every write to main"),
            _ => None,
        };
        let objects: BTreeSet<_> = rules
            .iter()
            .filter_map(|rule| Some((rule.on, consequence(rule)?)))
            .collect();
        if objects.is_empty() {
            return Vec::new();
        }
        let choose = |access: &Access<'_>| {
            let mut tables = BTreeMap::new();
            for (on, consequence) in &objects {
                for (store, permit) in access.one_table_a_store(*on) {
                    tables.entry((store, *consequence)).or_insert(permit);
                }
            }
            Ok(tables)
        };
        let tables = self.authorizer.read(call, choose).await.unwrap_or_default();
        let tries = tables.iter().take(MAX_STORES_TRIED).map(|((_, consequence), permit)| async move {
            let table = permit.path().join(".");
            Some(match self.files.of(permit).check_reach().await.err()? {
                Fault::OutOfReach(why) => format!(
                    "The files of {table} are out of reach: {why}. For it and the tables beside it, {consequence}"
                ),
                fault => format!("icefront could not find out whether it can read the files of {table}: {fault}"),
            })
        });
        join_all(tries.collect::<Vec<_>>())
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    pub async fn remove_rule(&self, call: &Call, name: &str) -> Result<()> {
        call.intends([Verb::RemoveRule.alone().rule(name)]);
        let plan = |access: &Access<'_>| match access.rule_named(&Name::new(name)?) {
            Some((rule, Some(object))) => access
                .require(object, Privilege::Manage)
                .map(|_| (vec![RecordWrite::RemoveRule(rule.id)], ())),
            _ => Err(ErrorKind::NotFound.with(format!("Rule does not exist: {name}"))),
        };
        self.authorizer.change(call, plan).await
    }

    pub async fn rules(&self, call: &Call, query: RulesQuery) -> Result<RuleList> {
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.audit_read(object);
            let below = if query.below {
                access.rules_below(object)
            } else {
                Vec::new()
            };
            Ok(access
                .rules_reaching(object)
                .chain(below)
                .cloned()
                .collect())
        };
        let (rules, pinned) = self.authorizer.read_and_pin(call, list).await?;
        let rules = self.columns.current_rules(rules).await?;
        pinned.look(|access| RuleList {
            rules: rules
                .iter()
                .map(|rule| access.rule_details(rule, &access.caller))
                .collect(),
        })
    }
}

fn check_object(access: &Access<'_>, object: Object<'_>) -> Result<()> {
    let is_received = access.received_in(object).is_some()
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
