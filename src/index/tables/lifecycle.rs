//! How a [`Lifecycle`] is stored: a word in the column `state`, and its data as JSON in `pending`. Replicas of
//! other releases read and write the same rows, so the words and the field names are fixed.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::model::{
    Abandoned, CommitId, Creating, Declaration, Deleted, Deleting, Dropped, FormerDrop, Hold, Lifecycle,
    Millis, Name, ObjectId, Origin, PrincipalId, Properties, Replacing, Stage, text_enum,
};

text_enum! {
    State {
        Declared = "declared", Staged = "staged", Creating = "creating", Active = "active",
        Replacing = "replacing", Dropped = "dropped", Deleting = "deleting", Abandoned = "abandoned",
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "a stored format")]
pub struct StateData {
    since: Millis,
    due: Millis,
    actor: PrincipalId,
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<CommitId>,
    #[serde(skip_serializing_if = "Properties::is_empty")]
    storage: Properties,
    registered: bool,
    declared: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    only_for: Option<PrincipalId>,
    purge: bool,
    /// Whether a table that is being deleted, or that the upstream does not have, had its name once.
    published: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_metadata: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    was_dropped: Option<Box<StoredFormerDrop>>,
}

#[derive(Serialize, Deserialize)]
struct StoredFormerDrop {
    catalog: ObjectId,
    schema: ObjectId,
    name: Name,
    drop: StateData,
}

impl From<Dropped> for StateData {
    fn from(Dropped { by, since, until, purge }: Dropped) -> Self {
        Self { actor: by, since, due: until, purge, ..Self::default() }
    }
}

impl From<StateData> for Dropped {
    fn from(data: StateData) -> Self {
        Self { by: data.actor, since: data.since, until: data.due, purge: data.purge }
    }
}

pub fn encode(lifecycle: &Lifecycle) -> (State, Option<StateData>) {
    let (since, due) = lifecycle.schedule().unwrap_or_default();
    let declaration = lifecycle.declaration();
    let (declared, only_for) =
        (declaration.is_some(), declaration.and_then(|declaration| declaration.only_for));
    let timed = StateData {
        since,
        due,
        declared,
        only_for,
        registered: lifecycle.is_being_registered(),
        ..StateData::default()
    };
    let (state, data) = match lifecycle.clone() {
        Lifecycle::Declared(_) => return (State::Declared, only_for.map(|_| timed)),
        Lifecycle::Active => return (State::Active, None),
        Lifecycle::Staged(staged) => {
            let Stage { by, table, storage, .. } = *staged;
            let state = if declared { State::Declared } else { State::Staged };
            (state, StateData { actor: by, stage: table, storage, ..timed })
        }
        Lifecycle::Creating(creating) => {
            let data = StateData { actor: creating.by, ..timed };
            let data = match creating.origin {
                Origin::Commit { commit, table, storage } => {
                    StateData { commit: Some(commit), stage: Some(table), storage, ..data }
                }
                Origin::Create | Origin::Register => data,
            };
            (State::Creating, data)
        }
        Lifecycle::Held(_) => (State::Active, timed),
        Lifecycle::Replacing(replacing) => {
            let Replacing { by, previous_metadata, was_dropped, .. } = *replacing;
            let was_dropped = was_dropped.map(|FormerDrop { catalog, schema, name, drop }| {
                Box::new(StoredFormerDrop { catalog, schema, name, drop: drop.into() })
            });
            (State::Replacing, StateData { actor: by, previous_metadata, was_dropped, ..timed })
        }
        Lifecycle::Dropped(dropped) => (State::Dropped, (*dropped).into()),
        Lifecycle::Deleting(deleting) => (
            State::Deleting,
            StateData {
                purge: deleting.purge,
                actor: deleting.by.unwrap_or_default(),
                published: deleting.by.is_some(),
                ..timed
            },
        ),
        Lifecycle::Deleted(_) => (State::Abandoned, StateData { published: true, ..timed }),
        Lifecycle::Abandoned(_) => (State::Abandoned, timed),
    };
    (state, Some(data))
}

pub fn decode(state: State, data: Option<StateData>) -> Lifecycle {
    let data = match (state, data) {
        (State::Declared, None) => return Lifecycle::Declared(Box::default()),
        (State::Active, None) => return Lifecycle::Active,
        (_, data) => data.unwrap_or_default(),
    };
    let StateData { actor: by, since, due, only_for, purge, .. } = data;
    let declared = data.declared.then_some(Declaration { only_for });
    match state {
        State::Declared if since == Millis(0) => Lifecycle::Declared(Declaration { only_for }.into()),
        State::Declared | State::Staged => Lifecycle::Staged(
            Stage { by, since, expires: due, declared, table: data.stage, storage: data.storage }.into(),
        ),
        State::Creating => {
            let origin = match data.commit.zip(data.stage) {
                Some((commit, table)) => Origin::Commit { commit, table, storage: data.storage },
                None if data.registered => Origin::Register,
                None => Origin::Create,
            };
            Lifecycle::Creating(Creating { by, since, declared, origin }.into())
        }
        State::Active => Lifecycle::Held(Hold { since, until: due }.into()),
        State::Replacing => {
            let was_dropped = data.was_dropped.map(|former| {
                let StoredFormerDrop { catalog, schema, name, drop } = *former;
                FormerDrop { catalog, schema, name, drop: drop.into() }
            });
            let previous_metadata = data.previous_metadata;
            Lifecycle::Replacing(Replacing { by, since, until: due, previous_metadata, was_dropped }.into())
        }
        State::Dropped => Lifecycle::Dropped(Box::new(data.into())),
        // Earlier releases did not say whether it was published, and only purged what was.
        State::Deleting => {
            Lifecycle::Deleting(Deleting { since, purge, by: (data.published || purge).then_some(by) }.into())
        }
        State::Abandoned if data.published => Lifecycle::Deleted(Deleted { since, until: due }.into()),
        State::Abandoned => Lifecycle::Abandoned(Abandoned { since, next_check: due }.into()),
    }
}
