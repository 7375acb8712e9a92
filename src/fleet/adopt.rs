//! `adopt` makes datasets of the upstream's existing tables and views, and moves nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::guards::Guards;
use icefront_core::catalog::{
    Container, Dataset, Kind, Location, Name, Object, ObjectId, PrincipalId, Properties,
    UpstreamName, fold,
};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::metadata::Placement;
use icefront_core::protocol::path::SEPARATOR;
use icefront_core::restrictions::Arrival;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_upstream::Presence;

use super::upstream_names::{UpstreamIdent, id_in_name, recorded_idents};
use super::{
    Finding, Fleet, Mapping, Progress, Verdict, failure_text, with_retries, workspace_named,
};
use crate::datasets::locations_in;

/// A table or view that the upstream has.
#[derive(Clone)]
struct UpstreamTable {
    ident: UpstreamIdent,
    kind: Kind,
}

/// An upstream name as a mapping spells it, with dots between the namespace's levels.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct DottedName {
    namespace: String,
    name: String,
}

impl DottedName {
    /// The form in which names are equal if they differ only in letter case or Unicode form.
    fn folded(&self) -> Self {
        Self {
            namespace: fold(&self.namespace).into_owned(),
            name: fold(&self.name).into_owned(),
        }
    }
}

/// A warehouse's tables and views. Several have the same key if a namespace has a dot in its name.
type Listing = BTreeMap<DottedName, Vec<UpstreamTable>>;

/// A table to adopt, and the name that it is to get.
struct Candidate {
    table: UpstreamTable,
    catalog: String,
    schema: String,
    name: String,
}

impl Candidate {
    /// Names a table after its upstream name. A namespace of one level is a schema in
    /// `default_catalog`. With more levels, the first is the catalog, and the rest are joined by
    /// `_`.
    fn with_default_name(table: UpstreamTable, default_catalog: &str) -> Self {
        let namespace = table.ident.namespace.as_str();
        let (catalog, schema) = namespace
            .split_once(SEPARATOR)
            .unwrap_or((default_catalog, namespace));
        Self {
            catalog: catalog.to_owned(),
            schema: schema.replace(SEPARATOR, "_"),
            name: table.ident.name.clone(),
            table,
        }
    }

    fn path(&self) -> [String; 3] {
        [self.catalog.clone(), self.schema.clone(), self.name.clone()]
    }
}

impl Fleet {
    /// Adopts the tables that `mapping` lists, or all of them if there is no mapping. A table that
    /// cannot be adopted does not stop the others.
    pub(crate) async fn adopt(
        &self,
        workspace: &str,
        mapping: Option<&[Mapping]>,
        default_catalog: &str,
        apply: bool,
        progress: Progress<'_>,
    ) -> Result<Vec<Finding>> {
        let workspace = workspace_named(&self.system.snapshot(), workspace)?.clone();
        let (candidates, mut findings) = self
            .candidates(&workspace, mapping, default_catalog)
            .await?;
        if candidates.is_empty() && findings.is_empty() && mapping.is_none() {
            let detail = format!("the warehouse {} has no tables", workspace.warehouse);
            findings.push(Finding::new(Verdict::Note, "empty", detail));
        }

        // A plan is tried out on a copy, so that it finds the collisions that applying it would.
        let mut draft = IndexSnapshot::clone(&self.system.snapshot());
        for (done, candidate) in (1..).zip(&candidates) {
            let UpstreamTable { ident, kind } = &candidate.table;
            let draft = if apply { None } else { Some(&mut draft) };
            let finding = match self.adopt_one(&workspace, candidate, draft).await {
                Ok(()) => Finding::new(Verdict::of_change(apply), "adopt", kind.as_str()),
                Err(error) => match error.kind {
                    ErrorKind::Unavailable | ErrorKind::StateUnknown => {
                        Finding::could_not_ask(error.message)
                    }
                    _ => Finding::new(Verdict::Wrong, "cannot adopt", error.message),
                },
            };
            findings.push(
                finding
                    .with_dataset(workspace.name.as_str(), candidate.path())
                    .with_upstream(&ident.namespace, &ident.name),
            );
            progress(done, candidates.len());
        }
        Ok(findings)
    }

    /// Returns the tables to adopt, and a finding for each table that is passed over.
    async fn candidates(
        &self,
        workspace: &Container,
        mapping: Option<&[Mapping]>,
        default_catalog: &str,
    ) -> Result<(Vec<Candidate>, Vec<Finding>)> {
        let listing = self.list_warehouse(&workspace.warehouse).await?;
        let wanted = match mapping {
            Some(rows) => mapped_candidates(&listing, rows)?,
            None => listing
                .into_values()
                .flatten()
                .map(|table| Candidate::with_default_name(table, default_catalog))
                .collect(),
        };

        self.index.refresh().await?;
        let recorded = recorded_idents(&self.system.snapshot());

        let mut candidates = Vec::new();
        let mut passed_over = Vec::new();
        for candidate in wanted {
            let ident = &candidate.table.ident;
            if recorded.contains(ident) {
                let finding = Finding::new(Verdict::Ok, "already a dataset", "");
                passed_over.push(finding.with_upstream(&ident.namespace, &ident.name));
            } else if mapping.is_none() && id_in_name(&ident.name).is_some() {
                let detail = "passed over: only a mapping can give it a name";
                let finding = Finding::new(Verdict::Note, "needs a mapping", detail);
                passed_over.push(finding.with_upstream(&ident.namespace, &ident.name));
            } else {
                candidates.push(candidate);
            }
        }
        Ok((candidates, passed_over))
    }

    async fn list_warehouse(&self, warehouse: &str) -> Result<Listing> {
        let cannot_list = |failure| {
            let reason = failure_text(failure);
            ErrorKind::Unavailable.with(format!("cannot list the upstream: {reason}"))
        };
        let namespaces = with_retries(|| self.upstream.namespaces(warehouse))
            .await
            .map_err(cannot_list)?;

        let mut listing = Listing::new();
        for namespace in namespaces {
            let contents =
                with_retries(|| self.upstream.datasets_in_namespace(warehouse, &namespace))
                    .await
                    .map_err(cannot_list)?;
            for (kind, name) in contents {
                let key = DottedName {
                    namespace: namespace.replace(SEPARATOR, "."),
                    name: name.clone(),
                };
                let ident = UpstreamIdent {
                    warehouse: warehouse.to_owned(),
                    namespace: namespace.clone(),
                    name,
                };
                listing
                    .entry(key)
                    .or_default()
                    .push(UpstreamTable { ident, kind });
            }
        }
        Ok(listing)
    }

    /// Adopts one table. If there is a `draft`, that is changed in place of the Index.
    async fn adopt_one(
        &self,
        workspace: &Container,
        candidate: &Candidate,
        draft: Option<&mut IndexSnapshot>,
    ) -> Result<()> {
        let UpstreamTable { ident, kind } = &candidate.table;
        let id = id_in_name(&ident.name).unwrap_or_else(ObjectId::generate);
        let upstream_name = UpstreamName::stored(id, &ident.namespace, &ident.name);
        let name = Name::new(&candidate.name)?;
        // It gets its catalog and schema in `plan_adoption`, since they may not exist yet.
        let dataset = Arc::new(Dataset {
            id,
            ..Dataset::new(workspace, name, *kind, upstream_name).adopted()
        });

        let permit = self.system.permit(&dataset);
        let reply = match self.load_with_retries(&permit).await {
            Presence::Present(reply) => reply,
            Presence::Absent => return Err(Error::bad_request("it has gone from the upstream")),
            Presence::Unknown(failure) => {
                return Err(ErrorKind::Unavailable.with(failure_text(failure)));
            }
        };
        let locations = locations_in(&dataset, &reply.metadata::<Placement>()?.metadata)?;

        let plan = |snapshot: &IndexSnapshot| {
            plan_adoption(snapshot, workspace, &dataset, candidate, &locations)
        };
        if let Some(draft) = draft {
            for write in plan(draft)? {
                draft.apply(write);
            }
        } else {
            self.system
                .change("adopt", |snapshot| Ok((plan(snapshot)?, ())))
                .await?;
            self.details.record(&permit, &reply).await;
        }
        Ok(())
    }
}

/// Finds the table that each row of a mapping means. A mistake in any row fails them all.
fn mapped_candidates(listing: &Listing, rows: &[Mapping]) -> Result<Vec<Candidate>> {
    // A row that matches no table exactly may match one in another letter case or Unicode form.
    let mut spellings = BTreeMap::<DottedName, Vec<&DottedName>>::new();
    for key in listing.keys() {
        spellings.entry(key.folded()).or_default().push(key);
    }

    let mut candidates = Vec::new();
    let mut seen = BTreeSet::new();
    for row in rows {
        let written = DottedName {
            namespace: row.upstream_namespace.clone(),
            name: row.upstream_name.clone(),
        };
        let key = match spellings.get(&written.folded()).map(Vec::as_slice) {
            Some(&[only]) => only.clone(),
            _ => written,
        };
        let mistake = |problem: &str| {
            let DottedName { namespace, name } = &key;
            Error::bad_request(format!("{}: {namespace}.{name} {problem}", row.source))
        };

        if !seen.insert(key.clone()) {
            return Err(mistake("is listed twice"));
        }
        let table = match listing.get(&key).map(Vec::as_slice) {
            Some([table]) => table.clone(),
            Some(_) => {
                return Err(mistake(
                    "could be in either of two namespaces, one of which has a dot in its name",
                ));
            }
            None => return Err(mistake("is not in the upstream")),
        };
        candidates.push(Candidate {
            table,
            catalog: row.catalog.clone(),
            schema: row.schema.clone(),
            name: row.name.clone(),
        });
    }
    Ok(candidates)
}

/// The writes that put `dataset` in the candidate's catalog and schema, making those if need be.
fn plan_adoption(
    snapshot: &IndexSnapshot,
    workspace: &Container,
    dataset: &Dataset,
    candidate: &Candidate,
    locations: &[Location],
) -> Result<Vec<RecordWrite>> {
    let mut writes = Vec::new();
    let mut find_or_make = |parent: &Container, name: &str| -> Result<Container> {
        if let Some(Object::Container(existing)) = snapshot.child(parent, name) {
            return Ok(Container::clone(existing));
        }
        let made = parent.new_child(name, PrincipalId::NONE, Properties::new())?;
        let draft = snapshot.after(&writes);
        writes.extend(draft.writes_to_store_container(made.clone(), Arrival::Declared));
        Ok(made)
    };
    let catalog = find_or_make(workspace, &candidate.catalog)?;
    let schema = find_or_make(&catalog, &candidate.schema)?;

    if snapshot.share_at(schema.id).is_some() {
        return Err(Error::bad_request(
            "its schema is a share, which is read-only; a mapping can give it another",
        ));
    }
    if snapshot.child(&schema, dataset.name.as_str()).is_some() {
        return Err(Error::bad_request(
            "another dataset has this name, in some letter case; a mapping can give it another",
        ));
    }
    if snapshot.object(dataset.id).is_some() {
        return Err(Error::bad_request("another dataset has the id in its name"));
    }
    for location in locations {
        Guards::on(snapshot).refuse_overlap_among_remains(dataset.id, location)?;
    }

    let placed = Dataset {
        catalog: schema.parent,
        schema: schema.id,
        ..dataset.clone()
    };
    let draft = snapshot.after(&writes);
    writes.extend(draft.writes_to_take_name(placed.with_locations(locations), None, |_| false));
    Ok(writes)
}
