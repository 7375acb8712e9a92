//! What a change means to people: the audit's account of it.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::event::Subject;
use crate::catalog::{Dataset, Lifecycle, Object, ObjectId, PrincipalId};
use crate::grants::Grant;
use crate::principals::{ClientSecret, Principal};
use crate::rules::{Rule, RuleMode};
use crate::shares::Share;
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::tags::Tag;
use crate::time::Millis;

crate::text_enum! {
    Verb {
        Grant = "grant", Revoke = "revoke", Create = "create", Rename = "rename", SetOwner = "set_owner",
        Update = "update", Move = "move", Drop = "drop", Undrop = "undrop", Delete = "delete",
        Disable = "disable", Enable = "enable", RequireOperation = "require_operation", NewSecret = "new_secret",
        Resend = "resend", Offer = "offer", Accept = "accept", EndShare = "end_share", Succeed = "succeed",
        SetRule = "set_rule", RemoveRule = "remove_rule", Breach = "breach", Undo = "undo",
        SetWebhook = "set_webhook", RemoveWebhook = "remove_webhook",
        AddMember = "add_member", RemoveMember = "remove_member", SetTag = "set_tag", RemoveTag = "remove_tag",
    }
}

/// One thing that a request changed, or asked to. Names are as they then were.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[schema(as = Alteration)]
pub struct AuditChange {
    pub what: Verb,
    /// The grantee, or the principal that is changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub privilege: Option<String>,
    /// The rule that is set, removed or breached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The name, owner or value before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The name, owner or value after. For an offer, the workspace that it is made to, and for a grant, its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

/// No three names are longer, and the audit need not keep more of a text that is.
fn clipped(text: impl Display) -> String {
    text.to_string().chars().take(800).collect()
}

impl Verb {
    pub fn alone(self) -> AuditChange {
        AuditChange {
            what: self,
            principal: None,
            privilege: None,
            rule: None,
            old: None,
            new: None,
        }
    }

    pub fn of(self, principal: impl Display) -> AuditChange {
        AuditChange {
            principal: Some(clipped(principal)),
            ..self.alone()
        }
    }
}

impl AuditChange {
    /// Without the names of objects that fail a test.
    #[must_use]
    pub fn with_names_that(self, may_show: impl Fn(&String) -> bool) -> Self {
        match self.what {
            Verb::Create | Verb::Rename | Verb::Drop | Verb::Undrop | Verb::Delete => Self {
                old: self.old.filter(&may_show),
                new: self.new.filter(&may_show),
                ..self
            },
            _ => self,
        }
    }

    #[must_use]
    pub fn privilege(self, privilege: impl Display) -> Self {
        Self {
            privilege: Some(clipped(privilege)),
            ..self
        }
    }

    #[must_use]
    pub fn until(self, end: Option<Millis>) -> Self {
        Self {
            new: end.map(|end| format!("until {end}")),
            ..self
        }
    }

    #[must_use]
    pub fn rule(self, name: impl Display) -> Self {
        Self {
            rule: Some(clipped(name)),
            ..self
        }
    }

    #[must_use]
    pub fn was(self, old: impl Display) -> Self {
        Self {
            old: Some(clipped(old)),
            ..self
        }
    }

    #[must_use]
    pub fn to(self, new: impl Display) -> Self {
        Self {
            new: Some(clipped(new)),
            ..self
        }
    }
}

/// Such as `grant viewer reports` or `rename main.a.t -> main.a.u`.
impl Display for AuditChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let arrow = (self.old.is_some() && self.new.is_some()).then(|| "->".to_owned());
        let words = [
            &self.privilege,
            &self.principal,
            &self.rule,
            &self.old,
            &arrow,
            &self.new,
        ];
        write!(f, "{}", self.what)?;
        words
            .into_iter()
            .flatten()
            .try_for_each(|word| write!(f, " {word}"))
    }
}

/// An alteration, with the workspace in whose audit it belongs and the object that it is about.
pub struct AuditedObjectChange {
    pub workspace: ObjectId,
    pub subject: Subject,
    pub alteration: AuditChange,
}

/// Two versions of the Index.
struct Versions<'a> {
    before: &'a IndexSnapshot,
    after: &'a IndexSnapshot,
}

impl IndexSnapshot {
    /// What these changes would do. One that leaves things as they are is left out.
    pub fn alterations(&self, changes: &[RecordWrite]) -> Vec<AuditedObjectChange> {
        let mut after = self.clone();
        for change in changes {
            after.apply(change.clone());
        }
        let versions = Versions {
            before: self,
            after: &after,
        };
        changes
            .iter()
            .filter_map(|change| versions.of(change))
            .flatten()
            .collect()
    }
}

fn about(
    object: Object<'_>,
    alterations: impl IntoIterator<Item = AuditChange>,
) -> Vec<AuditedObjectChange> {
    let altered = |alteration| AuditedObjectChange {
        workspace: object.workspace(),
        subject: object.into(),
        alteration,
    };
    alterations.into_iter().map(altered).collect()
}

fn full_name(snapshot: &IndexSnapshot, object: Object<'_>) -> String {
    match snapshot.path(object) {
        path if path.is_empty() => object.name().to_string(),
        path => path.join("."),
    }
}

/// Such as `pii=true on email`.
fn placed(tag: &Tag) -> String {
    tag.column.as_ref().map_or_else(
        || tag.to_string(),
        |column| format!("{tag} on {}", column.name),
    )
}

impl Versions<'_> {
    fn of(&self, change: &RecordWrite) -> Option<Vec<AuditedObjectChange>> {
        Some(match change {
            RecordWrite::Container(new) => self.of_object(new.into()),
            RecordWrite::Dataset(new) => self.of_object(new.into()),
            RecordWrite::Resource(new) => self.of_object(new.into()),
            RecordWrite::RemoveContainer(_, id)
            | RecordWrite::RemoveDataset(id)
            | RecordWrite::RemoveResource(_, id) => {
                let old = self.before.object(*id)?;
                about(old, [Verb::Drop.alone().was(full_name(self.before, old))])
            }
            RecordWrite::Grant(grant) => self.of_grant(Verb::Grant, grant)?,
            RecordWrite::RemoveGrant(grant) => self.of_grant(Verb::Revoke, grant)?,
            RecordWrite::Principal(new) => {
                about(self.after.object(new.workspace)?, self.of_principal(new))
            }
            RecordWrite::Succession(one) => about(
                self.after.object(one.successor)?,
                [Verb::Succeed.alone().was(one.predecessor.0)],
            ),
            // A share that passes to a successor is neither offered nor accepted anew.
            RecordWrite::Share(share)
                if self
                    .before
                    .share(share.id)
                    .is_some_and(|old| old.object != share.object) =>
            {
                return None;
            }
            RecordWrite::Share(share) if share.schema.is_some() => about(
                self.after.object(share.schema?)?,
                [Verb::Accept.alone().was(&share.provider_name)],
            ),
            RecordWrite::Share(share) => about(
                self.after.object(share.object)?,
                [Verb::Offer.alone().to(&share.recipient_name)],
            ),
            RecordWrite::Rule(new) => {
                let old = self.before.rule(new.id);
                let set = Verb::SetRule.alone().rule(&new.name).to(self.in_words(new));
                let mut all = about(
                    self.after.object(new.on)?,
                    (old != Some(new)).then_some(set),
                );
                all.extend(
                    old.filter(|old| old.on != new.on)
                        .and_then(|old| self.of_removed(old))
                        .into_iter()
                        .flatten(),
                );
                all
            }
            RecordWrite::RemoveRule(id) => self.of_removed(self.before.rule(*id)?)?,
            RecordWrite::Webhook(new)
                if self
                    .before
                    .webhook(new.id)
                    .is_some_and(|old| new.only_renews(old)) =>
            {
                return None;
            }
            RecordWrite::Webhook(new) => {
                let set = Verb::SetWebhook.of(&new.owner.name).to(format_args!(
                    "{} at {}",
                    new.name,
                    new.origin()
                ));
                about(self.after.object(new.owner.workspace)?, [set])
            }
            RecordWrite::RemoveWebhook(id) => {
                let old = self.before.webhook(*id)?;
                about(
                    self.before.object(old.owner.workspace)?,
                    [Verb::RemoveWebhook.of(&old.owner.name).was(&old.name)],
                )
            }
            RecordWrite::RemoveShare(id) => self.of_ended(self.before.share(*id)?),
            RecordWrite::Tag(new) if self.before.tag([new.on, new.id()]) == Some(new) => {
                return None;
            }
            RecordWrite::Tag(new) => about(
                self.after.object(new.on)?,
                [Verb::SetTag.alone().to(placed(new))],
            ),
            RecordWrite::RemoveTag(ids) => {
                let old = self.before.tag(*ids)?;
                about(
                    self.before.object(old.on)?,
                    [Verb::RemoveTag.alone().was(placed(old))],
                )
            }
            // Any other than a local group goes only with its workspace.
            RecordWrite::RemovePrincipal(id) => {
                let old = self.before.principal(*id)?;
                about(
                    self.after.object(old.workspace)?,
                    [Verb::Drop.of(&old.name)],
                )
            }
            // Operations have records of their own.
            RecordWrite::Operation(_)
            | RecordWrite::EndedShare(_)
            | RecordWrite::FormerName(..)
            | RecordWrite::RemoveFormerName(_)
            | RecordWrite::RemoveOperation(_)
            | RecordWrite::WebhookCursor(..)
            | RecordWrite::ReleasedName(_)
            | RecordWrite::RemoveReleasedName(_) => return None,
        })
    }

    fn principal(&self, id: PrincipalId) -> &str {
        self.after
            .principal(id)
            .or_else(|| self.before.principal(id))
            .map_or("", |one| &one.name)
    }

    /// Such as `protected-ref main, except publisher`.
    fn in_words(&self, rule: &Rule) -> String {
        let mode = (rule.mode != RuleMode::Refuse).then(|| rule.mode.to_string());
        let except = rule
            .except
            .iter()
            .map(|id| format!("except {}", self.principal(*id)));
        [rule.demand.to_string()]
            .into_iter()
            .chain(mode)
            .chain(except)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn of_removed(&self, rule: &Rule) -> Option<Vec<AuditedObjectChange>> {
        Some(about(
            self.before.object(rule.on)?,
            [Verb::RemoveRule
                .alone()
                .rule(&rule.name)
                .was(self.in_words(rule))],
        ))
    }

    fn of_grant(&self, verb: Verb, grant: &Grant) -> Option<Vec<AuditedObjectChange>> {
        let before = self.before.stored_grant(grant);
        let after = self.after.stored_grant(grant);
        let object = self
            .before
            .object(grant.object)
            .or_else(|| self.after.object(grant.object))?;
        let alteration = verb
            .of(self.principal(grant.principal))
            .privilege(&grant.privilege);
        (before != after).then(|| {
            about(
                object,
                [alteration.until(after.and_then(|now| now.expires_at))],
            )
        })
    }

    fn of_object(&self, new: Object<'_>) -> Vec<AuditedObjectChange> {
        let name = full_name(self.after, new);
        let Some(old) = self.before.object(new.id()) else {
            // Remains come with the drop of what leaves them, which has an entry of its own.
            if matches!(new, Object::Dataset(new) if new.lifecycle.as_remains().is_some()) {
                return Vec::new();
            }
            return about(new, [Verb::Create.alone().to(name)]);
        };
        let old_name = full_name(self.before, old);
        let mut all = Vec::new();
        match (old, new) {
            (Object::Dataset(old), Object::Dataset(new)) => {
                all.extend((old.upstream != new.upstream).then(|| Verb::Move.alone()));
                all.extend(step(old, new).map(|verb| match verb {
                    Verb::Drop | Verb::Delete => verb.alone().was(&name),
                    _ => verb.alone().to(&name),
                }));
            }
            (Object::Container(old), Object::Container(new))
                if old.properties != new.properties =>
            {
                // Only the keys, since people put secrets in properties.
                let keys: BTreeSet<_> = old
                    .properties
                    .keys()
                    .chain(new.properties.keys())
                    .cloned()
                    .collect();
                let differs = |key: &String| old.properties.get(key) != new.properties.get(key);
                all.push(
                    Verb::Update.alone().to(keys
                        .into_iter()
                        .filter(differs)
                        .collect::<Vec<_>>()
                        .join(", ")),
                );
            }
            (Object::Resource(old), Object::Resource(new)) if old.definition != new.definition => {
                let text = |definition| serde_json::json!(definition);
                all.push(
                    Verb::Update
                        .alone()
                        .was(text(&old.definition))
                        .to(text(&new.definition)),
                );
            }
            (Object::Resource(old), Object::Resource(new)) if old.comment != new.comment => {
                all.push(Verb::Update.alone().to("comment"));
            }
            _ => {}
        }
        if old_name != name && all.iter().all(|one| one.what != Verb::Undrop) {
            all.push(Verb::Rename.alone().was(old_name).to(name));
        }
        if old.owner() != new.owner() {
            all.push(
                Verb::SetOwner
                    .alone()
                    .was(self.principal(old.owner()))
                    .to(self.principal(new.owner())),
            );
        }
        about(new, all)
    }

    fn of_principal(&self, new: &Principal) -> Vec<AuditChange> {
        let Some(old) = self.before.principal(new.id) else {
            // An issuer's user or group gets a record as a side effect, and was there before.
            let verb = if new.disabled {
                Verb::Disable
            } else {
                Verb::Create
            };
            let made = (new.disabled || new.issuer().is_none()).then(|| verb.of(&new.name));
            return made.into_iter().chain(self.of_members(&[], new)).collect();
        };
        let is_new = |secret: &ClientSecret| old.secrets.iter().all(|known| known.id != secret.id);
        let switch = if new.disabled {
            Verb::Disable
        } else {
            Verb::Enable
        };
        let all = [
            (old.disabled != new.disabled).then(|| switch.of(&new.name)),
            (old.require_operation != new.require_operation).then(|| {
                Verb::RequireOperation
                    .of(&new.name)
                    .to(new.require_operation)
            }),
            new.secrets
                .iter()
                .any(is_new)
                .then(|| Verb::NewSecret.of(&new.name)),
        ];
        all.into_iter()
            .flatten()
            .chain(self.of_members(&old.members, new))
            .collect()
    }

    fn of_members(&self, old: &[PrincipalId], group: &Principal) -> Vec<AuditChange> {
        let old_end = |id| self.before.principal(group.id)?.member_ends.get(id);
        let is_given =
            |id| old.binary_search(id).is_err() || old_end(id) != group.member_ends.get(id);
        let joined = group.members.iter().filter(|id| is_given(*id));
        let left = old
            .iter()
            .filter(|id| group.members.binary_search(id).is_err());
        let joined = joined.map(|id| {
            let until = group
                .member_ends
                .get(id)
                .map(|end| format!(" until {end}"))
                .unwrap_or_default();
            Verb::AddMember
                .of(&group.name)
                .to(format_args!("{}{until}", self.principal(*id)))
        });
        joined
            .chain(left.map(|id| Verb::RemoveMember.of(&group.name).was(self.principal(*id))))
            .collect()
    }

    /// Each side's audit has the other side's name.
    fn of_ended(&self, share: &Share) -> Vec<AuditedObjectChange> {
        let sides = [
            (share.object, &share.recipient_name),
            (
                share.schema.unwrap_or(share.recipient),
                &share.provider_name,
            ),
        ];
        let told = |(id, other)| {
            Some(about(
                self.before.object(id)?,
                [Verb::EndShare.alone().was(other)],
            ))
        };
        sides.into_iter().filter_map(told).flatten().collect()
    }
}

/// What a request that takes a dataset from one state to another is doing to it.
fn step(old: &Dataset, new: &Dataset) -> Option<Verb> {
    use Lifecycle::{Creating, Deleting, Dropped, Replacing, Staged};
    let is_same = std::mem::discriminant(&old.lifecycle) == std::mem::discriminant(&new.lifecycle);
    match new.lifecycle {
        Lifecycle::Remains(ref remains) if remains.purge.is_some() => Some(Verb::Delete),
        _ if is_same => None,
        Dropped(_) => Some(Verb::Drop),
        Deleting(_) => Some(Verb::Delete),
        Creating(_) | Staged(_) => Some(Verb::Create),
        Replacing(_) => Some(Verb::Update),
        Lifecycle::Active if old.lifecycle.as_dropped().is_some() => Some(Verb::Undrop),
        _ => None,
    }
}
