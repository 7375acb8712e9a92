//! Setting, removing and listing rules.

use std::collections::BTreeSet;

use tokio::time::{sleep, timeout_at};

use super::Governance;
use super::binding::{Columns, bind};
use crate::authorize::{Call, Plan};
use crate::index::LedgerFilter;
use crate::model::{
    Change, Error, ErrorKind, Millis, Name, Object, ObjectId, ObjectKind, Privilege, Result, Rule, RuleMode,
    Verb,
};
use crate::policy::Access;
use crate::upstream::pauses;
use crate::wire::admin::{NewRule, RuleList, RulesQuery};

const MAX_EXCEPTIONS: usize = 1000;

fn check_object(access: &Access<'_>, object: Object<'_>) -> Result<()> {
    let is_received = access.received_in(object).is_some()
        || matches!(object, Object::Container(schema) if access.share_at(schema).is_some());
    let why = match object.kind() {
        _ if is_received => "it comes through a share, and is read-only",
        ObjectKind::Workspace | ObjectKind::Catalog | ObjectKind::Schema | ObjectKind::Table => return Ok(()),
        _ => "rules are for tables, and for the schemas, catalogs and workspace that hold them",
    };
    Err(Error::bad_request(format!("The {} cannot have a rule: {why}", access.describe(object))))
}

impl Governance {
    /// Makes a rule, or replaces the one with its name.
    pub async fn set_rule(&self, call: &Call, name: &str, request: NewRule) -> Result<()> {
        call.intends([Verb::SetRule.alone().rule(name)]);
        let columns = self.columns_at(call, request.column.as_ref().map(|_| &request.on).as_slice()).await?;
        let plan = |access: &Access<'_>| {
            let (mut changes, rule) = self.check_rule(access, name, &request, &columns)?;
            let objects = (rule.workspace, rule.on);
            changes.push(rule.into());
            Ok((changes, objects))
        };
        let (workspace, on) = self.authorizer.change(call, plan).await?;
        self.outwait_commits(call, workspace, &[on]).await;
        Ok(())
    }

    /// A rule that the caller may set, and the records that its exceptions need first.
    pub(super) fn check_rule(
        &self,
        access: &Access<'_>,
        name: &str,
        request: &NewRule,
        columns: &Columns,
    ) -> Result<Plan<Rule>> {
        let (name, mut demand, object) =
            (Name::new(name)?, request.terms().demand()?, access.object(&request.on)?);
        if request.except.len() > MAX_EXCEPTIONS {
            return Err(Error::bad_request(format!(
                "A rule has at most {MAX_EXCEPTIONS} names in `except`. Use a group"
            )));
        }
        access.require(object, Privilege::Manage)?;
        check_object(access, object)?;
        if access.rule_named(&name).is_some_and(|(old, _)| !access.manages(old.on)) {
            let taken = format!("A rule on an object that you do not manage is named {name} already");
            return Err(ErrorKind::AlreadyExists.with(taken));
        }
        bind(&mut demand, object, access.rule_named(&name).map(|(old, _)| &**old), columns)?;
        let (mut except, mut records) = (BTreeSet::new(), Vec::new());
        for name in &request.except {
            let (principal, record) = self.principal(access, name)?;
            if except.insert(principal.id) {
                records.extend(record);
            }
        }
        let (workspace, mode) = (access.workspace.id, request.mode.unwrap_or(RuleMode::Refuse));
        let (id, except) = (Rule::id_of(workspace, &name), except.into_iter().collect());
        Ok((records, Rule { id, workspace, name, on: object.id(), demand, except, mode }))
    }

    /// Waits for the commits below these objects that may have passed before a rule was stored, so that none lands
    /// after the answer. The rule stands however this ends.
    pub(super) async fn outwait_commits(&self, call: &Call, workspace: ObjectId, objects: &[ObjectId]) {
        let open = async || {
            let filter = LedgerFilter { open_only: true, ..LedgerFilter::of(workspace, u32::MAX) };
            self.index.entries(filter).await
        };
        let wait = async {
            let mut entries = open().await?;
            let reached = |access: &Access<'_>| {
                let reached = entries.iter().filter(|entry| access.is_within(entry.dataset, objects));
                Ok(reached.map(|entry| entry.commit).collect::<BTreeSet<_>>())
            };
            let earlier = self.authorizer.read(call, reached).await?;
            for pause in pauses() {
                let may_land = |deadline: Millis| !(deadline + self.config.upstream.timeout).has_passed();
                if !entries.iter().any(|entry| earlier.contains(&entry.commit) && may_land(entry.deadline)) {
                    break;
                }
                sleep(pause).await;
                entries = open().await?;
            }
            Ok::<_, Error>(())
        };
        if !matches!(timeout_at(call.deadline(&self.config.commits), wait).await, Ok(Ok(()))) {
            tracing::warn!("a rule is set, and a commit from before it may still land");
        }
    }

    pub async fn remove_rule(&self, call: &Call, name: &str) -> Result<()> {
        call.intends([Verb::RemoveRule.alone().rule(name)]);
        let plan = |access: &Access<'_>| match access.rule_named(&Name::new(name)?) {
            Some((rule, Some(object))) => {
                access.require(object, Privilege::Manage).map(|_| (vec![Change::RemoveRule(rule.id)], ()))
            }
            _ => Err(ErrorKind::NotFound.with(format!("Rule does not exist: {name}"))),
        };
        self.authorizer.change(call, plan).await
    }

    pub async fn rules(&self, call: &Call, query: RulesQuery) -> Result<RuleList> {
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.shown(object);
            let below = if query.below { access.rules_below(object) } else { Vec::new() };
            Ok(access.rules_reaching(object).chain(below).cloned().collect())
        };
        let (rules, pinned) = self.authorizer.read_and_pin(call, list).await?;
        let rules = self.current_rules(rules).await?;
        pinned.look(|access| RuleList {
            rules: rules.iter().map(|rule| access.rule_details(rule, &access.caller)).collect(),
        })
    }
}
