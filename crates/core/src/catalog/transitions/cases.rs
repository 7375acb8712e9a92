//! Tables of cases for a dataset's transitions.

use std::time::Duration;

use uuid::Uuid;

use super::{CreateStart, Transition};
use crate::catalog::{
    CommitId, Container, Dataset, Kind, LeftBy, Lifecycle, Location, Name, ObjectId, PrincipalId,
    Properties, Purge, UpstreamName,
};
use crate::time::Millis;

const ANN: PrincipalId = PrincipalId(Uuid::from_u128(1));
const COMMIT: CommitId = CommitId(Uuid::from_u128(2));
const TABLE: Uuid = Uuid::from_u128(3);
const LATER: Millis = Millis(i64::MAX);
const STAGE: CreateStart = CreateStart::Stage { expires: LATER };

/// A dataset in each state, reached by the transitions themselves. All but `declared` have one
/// location.
struct Samples {
    schema: Container,
    declared: Dataset,
    /// A stage of a new name, and one that fills a stored declaration.
    staged: Dataset,
    filling: Dataset,
    creating: Dataset,
    committing: Dataset,
    active: Dataset,
    held: Dataset,
    replacing: Dataset,
    dropped: Dataset,
    displaced: Dataset,
    deleting: Dataset,
    purging: Dataset,
}

fn samples() -> Samples {
    let workspace = Container::workspace(ObjectId::generate(), "acme", None).unwrap();
    let catalog = workspace.new_child("main", ANN, Properties::new()).unwrap();
    let schema = catalog.new_child("sales", ANN, Properties::new()).unwrap();
    let name = Name::new("orders").unwrap();
    let locations = [Location::parse("s3://lake/orders").unwrap()];

    let declared = Dataset::new(
        &schema,
        name.clone(),
        Kind::Table,
        UpstreamName::in_env("prod"),
    );
    let start = |start, is_stored| {
        declared
            .started(start, ANN, is_stored)
            .with_locations(&locations)
    };
    let staged = with_table(&start(STAGE, false), TABLE);
    let active = declared.adopted().with_locations(&locations);
    let dropped = active.dropped(ANN, LATER, true);
    Samples {
        filling: start(STAGE, true),
        creating: start(CreateStart::Create, false),
        committing: next(staged.commit_stage(&staged, COMMIT)),
        held: next(active.hold(LATER)),
        replacing: active.replacing(&schema, &name, ANN, LATER),
        displaced: dropped.displaced(),
        deleting: dropped.deleting(ANN, true),
        purging: active
            .to_remains(LeftBy::Table, ANN, &locations)
            .unwrap()
            .purging(),
        schema,
        declared,
        staged,
        active,
        dropped,
    }
}

/// A stage for which the upstream has given this table UUID.
fn with_table(stage: &Dataset, table: Uuid) -> Dataset {
    next(stage.record_stage(&stage.lifecycle, Some(table), Properties::new()))
}

fn next(transition: Transition) -> Dataset {
    let Transition::To(dataset) = transition else {
        panic!("the transition did not apply");
    };
    dataset
}

/// The state that a transition leads to, followed by `+name` and `+location` if it holds those.
fn outcome(transition: &Transition) -> String {
    let dataset = match transition {
        Transition::Stay => return "stay".to_owned(),
        Transition::Remove => return "gone".to_owned(),
        Transition::To(dataset) => dataset,
    };
    let mut words = vec![dataset.lifecycle.state_name()];
    if dataset.lifecycle.holds_name() {
        words.push("+name");
    }
    if !dataset.locations.is_empty() {
        words.push("+location");
    }
    words.join(" ")
}

fn assert_outcomes(cases: &[(&str, Transition, &str)]) {
    for (name, transition, expected) in cases {
        assert_eq!(outcome(transition), *expected, "{name}");
    }
}

fn plan() -> Purge {
    Purge {
        since: Millis(1),
        by_upstream: None,
        last_file: None,
    }
}

#[test]
#[rustfmt::skip]
fn a_create_holds_its_name_from_its_commit_and_gives_all_back_if_it_fails() {
    let Samples { declared, staged, filling, creating, committing, dropped, .. } = samples();
    let to = Transition::To;
    let other_stage = with_table(&staged, Uuid::max());
    assert_outcomes(&[
        ("stage a new name", to(declared.started(STAGE, ANN, false)), "staged"),
        ("stage a declaration", to(declared.started(STAGE, ANN, true)), "staged +name"),
        ("stage it again", to(filling.started(STAGE, ANN, true)), "staged +name"),
        ("bind a staged one", to(filling.declared_only_for(ANN)), "staged +name +location"),
        ("create", to(declared.started(CreateStart::Create, ANN, false)), "creating +name"),
        ("commit", staged.commit_stage(&staged, COMMIT), "creating +name +location"),
        ("commit another table", staged.commit_stage(&other_stage, COMMIT), "stay"),
        ("commit with no table yet", filling.commit_stage(&filling, COMMIT), "stay"),
        ("commit twice", committing.commit_stage(&staged, COMMIT), "stay"),
        ("refused", committing.return_to_stage(&staged.lifecycle, COMMIT), "staged +location"),
        ("another refused", committing.return_to_stage(&staged.lifecycle, CommitId::MAX), "stay"),
        ("finish", creating.finish_create(), "active +name +location"),
        ("finish after a drop", dropped.finish_create(), "stay"),
        ("abandon", creating.abandon(&creating.lifecycle), "abandoned"),
        ("remove a new name", staged.remove(&staged.lifecycle), "gone"),
        ("remove a declaration's stage", filling.remove(&filling.lifecycle), "declared +name"),
        ("remove once committed", committing.remove(&staged.lifecycle), "stay"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_hold_or_a_replacement_ends_where_it_began() {
    let Samples { schema, active, held, replacing, dropped, .. } = samples();
    let over_dropped = dropped.replacing(&schema, &Name::new("new").unwrap(), ANN, LATER);
    assert_outcomes(&[
        ("hold", active.hold(LATER), "held +name +location"),
        ("hold twice", held.hold(LATER), "stay"),
        ("hold a dropped table", dropped.hold(LATER), "stay"),
        ("end a hold", held.end_hold(&held.lifecycle), "active +name +location"),
        ("end it after a drop", dropped.end_hold(&held.lifecycle), "stay"),
        ("note the file", replacing.record_previous_metadata(None), "replacing +name +location"),
        ("note it too late", active.record_previous_metadata(None), "stay"),
        ("finish", over_dropped.finish_replacement(), "active +name +location"),
        ("finish after an undo", dropped.finish_replacement(), "stay"),
        ("undo", replacing.undo_replacement(), "active +name +location"),
        ("undo, over a dropped table", over_dropped.undo_replacement(), "dropped +location"),
        ("undo after the finish", active.undo_replacement(), "stay"),
    ]);
    assert_eq!(next(over_dropped.undo_replacement()), dropped);
}

#[test]
#[rustfmt::skip]
fn a_dropped_table_keeps_its_locations_until_it_is_deleted() {
    let Samples { creating, active, dropped, displaced, deleting, purging, .. } = samples();
    let planned = next(deleting.plan_purge(&deleting.lifecycle, &plan()));
    let unnamed = next(creating.mark_deleting(&creating.lifecycle, false));
    assert_outcomes(&[
        ("undrop", dropped.undrop(&dropped.lifecycle), "active +name +location"),
        ("undrop too late", deleting.undrop(&dropped.lifecycle), "stay"),
        ("displace", Transition::To(dropped.displaced()), "displaced +location"),
        ("displace a live table", Transition::To(active.displaced()), "active +name +location"),
        ("delete", dropped.mark_deleting(&dropped.lifecycle, true), "deleting +location"),
        ("delete after an undrop", active.mark_deleting(&dropped.lifecycle, true), "stay"),
        ("plan twice", planned.plan_purge(&deleting.lifecycle, &plan()), "stay"),
        ("keep", deleting.keep_dropped(&deleting.lifecycle, LATER), "dropped +location"),
        ("keep what was never dropped", unnamed.keep_dropped(&unnamed.lifecycle, LATER), "stay"),
        ("await a successor", planned.await_successor(&deleting.lifecycle, LATER), "deleted"),
        ("remove", planned.remove(&deleting.lifecycle), "gone"),
        ("all is purged", purging.end_purge(&purging.lifecycle, &[], None), "gone"),
        ("some is left", purging.end_purge(&purging.lifecycle, &purging.locations, None),
            "remains +location"),
    ]);
    assert_eq!(next(displaced.undo_displacement(&displaced.lifecycle)), dropped);
}

#[test]
fn a_step_does_not_apply_to_a_later_state_of_the_same_kind() {
    let Samples { dropped, .. } = samples();
    let mut earlier = dropped.lifecycle.as_dropped().unwrap().clone();
    earlier.since = earlier.since - Duration::from_secs(1);
    let seen = Lifecycle::Dropped(earlier.into());

    assert_outcomes(&[
        ("undrop", dropped.undrop(&seen), "stay"),
        ("delete", dropped.mark_deleting(&seen, true), "stay"),
        ("keep", dropped.keep_dropped(&seen, LATER), "stay"),
    ]);
}

#[test]
fn only_a_table_with_locations_leaves_remains() {
    let Samples { active, .. } = samples();
    let view = Dataset {
        kind: Kind::View,
        ..active.clone()
    };
    assert_eq!(view.to_remains(LeftBy::Table, ANN, &view.locations), None);
    assert_eq!(active.to_remains(LeftBy::Table, ANN, &[]), None);

    let remains = active
        .to_remains(LeftBy::Table, ANN, &active.locations)
        .unwrap();
    assert_ne!(remains.id, active.id);
    assert_eq!(remains.lifecycle.as_remains().unwrap().of, active.id);
}
