//! Lineage: what was read under an operation id, joined to what was committed under it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::{Call, Gateway};
use crate::index::Direction;
use crate::model::{Edge, Error, Input, Millis, Object, ObjectId, OperationId, Privilege, Result};
use crate::policy::Access;

/// How many loads wait for the Index before further ones go to the log instead.
const MAX_WAITING: usize = 50_000;
const BATCH: usize = 1000;
const MAX_NODES: usize = 200;

/// Loads are stored in batches, off the request path.
#[derive(Default)]
pub struct UnstoredInputs {
    waiting: Mutex<BTreeMap<Input, Millis>>,
    storing: tokio::sync::Mutex<()>,
}

impl UnstoredInputs {
    fn waiting(&self) -> MutexGuard<'_, BTreeMap<Input, Millis>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Serialize)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Link>,
    /// Whether nodes were left out for their number.
    truncated: bool,
}

#[derive(Serialize)]
struct Node {
    id: ObjectId,
    on: Vec<String>,
    kind: &'static str,
    /// Steps from the object that was asked about: below zero for its sources, and above for its products.
    distance: i32,
}

#[derive(Serialize)]
struct Link {
    from: ObjectId,
    to: ObjectId,
    operations: i64,
    /// For a caller who could read it in the table's snapshots.
    last_operation_id: Option<OperationId>,
    last_at: String,
}

/// A graph as far as it has been walked.
#[derive(Default)]
struct Walk {
    distances: BTreeMap<ObjectId, i32>,
    edges: BTreeMap<(ObjectId, ObjectId), Edge>,
    truncated: bool,
}

fn visible<'a>(access: &Access<'a>, id: ObjectId) -> Option<Object<'a>> {
    access.snapshot.object(id).filter(|object| access.sees(*object))
}

impl Gateway {
    /// Notes that the caller read an object, if it did so under an operation id.
    pub(super) fn note_input(&self, call: &Call, access: &Access<'_>, object: Object<'_>) {
        let Some(operation) = call.label.clone() else { return };
        let input = Input {
            workspace: access.workspace.id,
            operation,
            object: object.id(),
            reader: access.caller.id,
        };
        let mut waiting = self.inputs.waiting();
        if waiting.len() < MAX_WAITING {
            waiting.entry(input).or_insert(call.arrived);
        } else {
            tracing::error!(?input, "a load could not be stored for lineage");
        }
    }

    /// What the Index does not take now is kept for the next time.
    pub(super) async fn store_inputs(&self) {
        let _one_at_a_time = self.inputs.storing.lock().await;
        let all: Vec<_> = self.inputs.waiting().clone().into_iter().collect();
        for batch in all.chunks(BATCH) {
            if self.index.store_inputs(batch).await.is_err() {
                return;
            }
            let mut waiting = self.inputs.waiting();
            for (input, _) in batch {
                waiting.remove(input);
            }
        }
    }

    /// An object's sources and products, `depth` steps each way. The walk ends at what the caller may not see.
    pub async fn lineage(&self, call: &Call, on: &[String], depth: i32) -> Result<Graph> {
        let find = |access: &Access<'_>| {
            let object = access.object(on)?;
            access.require(object, Privilege::Browse)?;
            if !object.holds_data() {
                return Err(Error::bad_request("Only a table, view, volume or connection has lineage"));
            }
            Ok((access.workspace.id, object.id()))
        };
        let (workspace, start) = self.decide(call, find).await?;
        self.store_inputs().await;
        let mut walk = Walk { distances: [(start, 0)].into(), ..Walk::default() };
        for (direction, sign) in [(Direction::Sources, -1), (Direction::Products, 1)] {
            let (mut front, mut reached) = (vec![start], BTreeSet::from([start]));
            for step in 1..=depth {
                let edges = self.index.edges(workspace, &front, direction).await?;
                let far = |edge: &Edge| if sign < 0 { edge.from } else { edge.to };
                let seen = |access: &Access<'_>| {
                    Ok(edges.iter().filter(|edge| visible(access, far(edge)).is_some()).collect::<Vec<_>>())
                };
                front.clear();
                for edge in self.decide(call, seen).await? {
                    if walk.add(edge, far(edge), sign * step) && reached.insert(far(edge)) {
                        front.push(far(edge));
                    }
                }
                if front.is_empty() {
                    break;
                }
            }
        }
        self.decide(call, |access| Ok(walk.graph(access))).await
    }
}

impl Walk {
    /// False if there is no room for the node at its far end.
    fn add(&mut self, edge: &Edge, node: ObjectId, distance: i32) -> bool {
        let fits = self.distances.len() < MAX_NODES || self.distances.contains_key(&node);
        if fits {
            self.distances.entry(node).or_insert(distance);
            self.edges.insert((edge.from, edge.to), edge.clone());
        }
        self.truncated |= !fits;
        fits
    }

    fn graph(&self, access: &Access<'_>) -> Graph {
        let node = |(&id, &distance)| {
            visible(access, id).map(|object| Node {
                id,
                on: access.path(object),
                kind: object.noun(),
                distance,
            })
        };
        let link = |edge: &Edge| {
            let reads = access
                .held(visible(access, edge.from).and(visible(access, edge.to))?)
                .has(Privilege::ReadData);
            Some(Link {
                from: edge.from,
                to: edge.to,
                operations: edge.operations,
                last_operation_id: reads.then(|| edge.last_operation.clone()),
                last_at: edge.last_at.to_string(),
            })
        };
        let mut nodes: Vec<_> = self.distances.iter().filter_map(node).collect();
        nodes.sort_by(|a, b| (a.distance, &a.on).cmp(&(b.distance, &b.on)));
        Graph { nodes, edges: self.edges.values().filter_map(link).collect(), truncated: self.truncated }
    }
}
