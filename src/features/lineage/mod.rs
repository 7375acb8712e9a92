//! Lineage: what was read under an operation id, joined to what was committed under it, and what
//! tools report through OpenLineage.

pub mod cli;
mod openlineage;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::Edge;
use icefront_index::{Direction, Index};

use self::types::{
    EventQuery, EventTaken, LineageEdge, LineageGraph, LineageNode, LineageQuery, RunEvent,
};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Query};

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

    /// Report an OpenLineage run event. Its inputs count where the caller holds `TABLE_READ_DATA`,
    /// and its outputs where it holds `TABLE_WRITE_DATA`.
    ReportRun {
        route: Post "/openlineage" as "report_run",
        takes: (Query<EventQuery>, Json<RunEvent>),
        gives: OK EventTaken,
        handler: |service, request, (query, event)| service.take_event(request.call, query, event),
    }
}

/// Walks the Index's graph of sources and products.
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
    /// Returns an object's sources and products, `depth` steps each way. The walk ends at what the
    /// caller may not see.
    async fn lineage(&self, call: &Call, query: LineageQuery) -> Result<LineageGraph> {
        let find = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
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
            workspace,
            start,
            distances: [(start, 0)].into(),
            edges: BTreeMap::new(),
            truncated: false,
        };
        for direction in [Direction::Sources, Direction::Products] {
            self.follow_edges(call, &mut walk, direction, query.depth.0)
                .await?;
        }
        self.authorizer
            .read(call, |access| Ok(walk.graph(access)))
            .await
    }

    /// The edges of operations and of reported runs together, newest first.
    async fn edges(
        &self,
        workspace: ObjectId,
        of: &[ObjectId],
        direction: Direction,
    ) -> Result<Vec<Edge>> {
        let (observed, reported) = tokio::try_join!(
            self.index.edges(workspace, of, direction),
            self.index.reported_edges(workspace, of, direction)
        )?;
        let mut by_ends = BTreeMap::<_, Edge>::new();
        for edge in observed.into_iter().chain(reported) {
            by_ends
                .entry((edge.from, edge.to))
                .and_modify(|known| known.merge(&edge))
                .or_insert(edge);
        }
        let mut edges: Vec<_> = by_ends.into_values().collect();
        edges.sort_by_key(|edge| std::cmp::Reverse(edge.last_at));
        Ok(edges)
    }

    /// Walks breadth first from the start, up to `depth` steps in one direction.
    async fn follow_edges(
        &self,
        call: &Call,
        walk: &mut Walk,
        direction: Direction,
        depth: u32,
    ) -> Result<()> {
        let far_end = |edge: &Edge| match direction {
            Direction::Sources => edge.from,
            Direction::Products => edge.to,
        };
        let mut frontier = vec![walk.start];
        let mut reached = BTreeSet::from([walk.start]);
        for step in 1..=i64::from(depth) {
            let distance = match direction {
                Direction::Sources => -step,
                Direction::Products => step,
            };
            let edges = self.edges(walk.workspace, &frontier, direction).await?;
            let visible_edges = |access: &Access<'_>| {
                let visible = edges
                    .iter()
                    .filter(|edge| access.visible_by_id(far_end(edge)).is_some());
                Ok(visible.collect::<Vec<_>>())
            };

            frontier.clear();
            for edge in self.authorizer.read(call, visible_edges).await? {
                let node = far_end(edge);
                if walk.add(edge, node, distance) && reached.insert(node) {
                    frontier.push(node);
                }
            }
            if frontier.is_empty() {
                break;
            }
        }
        Ok(())
    }
}

/// A graph as far as it has been walked.
struct Walk {
    workspace: ObjectId,
    start: ObjectId,
    /// Steps from `start`: below zero for its sources, and above for its products.
    distances: BTreeMap<ObjectId, i64>,
    edges: BTreeMap<(ObjectId, ObjectId), Edge>,
    truncated: bool,
}

impl Walk {
    /// Adds an edge, and the `node` at its far end. Returns false if there is no room for that
    /// node.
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
            access.visible_by_id(id).map(|object| LineageNode {
                id,
                on: access.path(object).into(),
                kind: object.kind(),
                distance,
            })
        };
        let link = |edge: &Edge| {
            access.visible_by_id(edge.from)?;
            let product = access.visible_by_id(edge.to)?;
            let reads = access.held(product).has(Privilege::ReadData);
            Some(LineageEdge {
                from: edge.from,
                to: edge.to,
                operations: edge.operations,
                last_operation_id: reads.then(|| edge.last_operation.clone()),
                last_at: edge.last_at.into(),
                is_reported: edge.is_reported,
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
