//! Lineage: what was read under an operation id, joined to what was committed under it.

pub mod cli;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::Edge;
use icefront_index::{Direction, Index};

use self::types::{LineageEdge, LineageGraph, LineageNode, LineageQuery};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;

const MAX_NODES: usize = 200;

endpoints! {
    service: LineageService,

    /// Read an object's sources and products, as far as the caller may see them. Needs `BROWSE`.
    Lineage {
        route: Get "/lineage" as "read_lineage",
        takes: Query<LineageQuery>,
        gives: OK LineageGraph,
        handler: |service, request, query| service.lineage(request.call, query),
    }
}

pub struct LineageService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
}

impl Service for LineageService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
        })
    }
}

impl LineageService {
    /// An object's sources and products, `depth` steps each way. The walk ends at what the caller may not see.
    pub async fn lineage(
        &self,
        call: &Call,
        LineageQuery { on, depth }: LineageQuery,
    ) -> Result<LineageGraph> {
        let find = |access: &Access<'_>| {
            let object = access.object(&on)?;
            access.require(object, Privilege::Browse)?;
            if !object.holds_data() {
                return Err(Error::bad_request(
                    "Only a table, view, volume or connection has lineage",
                ));
            }
            Ok((access.workspace.id, object.id()))
        };
        let (workspace, start) = self.authorizer.read(call, find).await?;
        self.authorizer.flush_inputs().await;
        let mut walk = Walk {
            distances: [(start, 0)].into(),
            ..Walk::default()
        };
        for (direction, sign) in [(Direction::Sources, -1), (Direction::Products, 1)] {
            let mut front = vec![start];
            let mut reached = BTreeSet::from([start]);
            for step in 1..=i64::from(depth.0) {
                let edges = self.index.edges(workspace, &front, direction).await?;
                let far = |edge: &Edge| if sign < 0 { edge.from } else { edge.to };
                let seen = |access: &Access<'_>| {
                    Ok(edges
                        .iter()
                        .filter(|edge| access.visible(far(edge)).is_some())
                        .collect::<Vec<_>>())
                };
                front.clear();
                for edge in self.authorizer.read(call, seen).await? {
                    if walk.add(edge, far(edge), sign * step) && reached.insert(far(edge)) {
                        front.push(far(edge));
                    }
                }
                if front.is_empty() {
                    break;
                }
            }
        }
        self.authorizer
            .read(call, |access| Ok(walk.graph(access)))
            .await
    }
}

/// A graph as far as it has been walked.
#[derive(Default)]
struct Walk {
    distances: BTreeMap<ObjectId, i64>,
    edges: BTreeMap<(ObjectId, ObjectId), Edge>,
    truncated: bool,
}

impl Walk {
    /// False if there is no room for the node at its far end.
    fn add(&mut self, edge: &Edge, node: ObjectId, distance: i64) -> bool {
        let fits = self.distances.len() < MAX_NODES || self.distances.contains_key(&node);
        if fits {
            self.distances.entry(node).or_insert(distance);
            self.edges.insert((edge.from, edge.to), edge.clone());
        }
        self.truncated |= !fits;
        fits
    }

    fn graph(&self, access: &Access<'_>) -> LineageGraph {
        let node = |(&id, &distance)| {
            access.visible(id).map(|object| LineageNode {
                id,
                on: access.path(object).into(),
                kind: object.kind(),
                distance,
            })
        };
        let link = |edge: &Edge| {
            let reads = access
                .held(access.visible(edge.from).and(access.visible(edge.to))?)
                .has(Privilege::ReadData);
            Some(LineageEdge {
                from: edge.from,
                to: edge.to,
                operations: edge.operations,
                last_operation_id: reads.then(|| edge.last_operation.clone()),
                last_at: edge.last_at.into(),
            })
        };
        let mut nodes: Vec<_> = self.distances.iter().filter_map(node).collect();
        nodes.sort_by(|a, b| (a.distance, &a.on).cmp(&(b.distance, &b.on)));
        LineageGraph {
            nodes,
            edges: self.edges.values().filter_map(link).collect(),
            truncated: self.truncated,
        }
    }
}
