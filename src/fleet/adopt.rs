//! `adopt` registers an upstream's tables and views where they are. `export` writes the mapping that it can read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::catalog::{
    Container, Dataset, Kind, Location, Name, Object, ObjectId, ObjectPath, PrincipalId,
    Properties, UpstreamName, fold,
};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::metadata::Placement;
use icefront_core::protocol::path::SEPARATOR;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_upstream::Presence;
use serde::{Deserialize, Serialize};

use super::census::upstream_names;
use super::{Finding, Fleet, Progress, Verdict, retried, why, workspace_named};
use crate::datasets::locations_in;

/// A table of the upstream, and the name that it has or is to have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mapping {
    /// Levels joined by dots.
    pub upstream_namespace: String,
    pub upstream_name: String,
    pub catalog: String,
    pub schema: String,
    pub name: String,
    /// Where it was written, for errors.
    #[serde(skip)]
    pub source: String,
}

struct Candidate {
    namespace: String,
    upstream_name: String,
    kind: Kind,
    path: [String; 3],
}

/// The id in a name of the form `ds_<hex>`.
pub(super) fn id_in(name: &str) -> Option<ObjectId> {
    name.strip_prefix("ds_")?
        .parse()
        .ok()
        .filter(|id| format!("ds_{id}") == name && ![ObjectId::NONE, ObjectId::MAX].contains(id))
}

/// One level is a schema in `catalog`. With more, the first is the catalog, and the rest are joined by `_`.
fn path_from(namespace: &str, name: &str, catalog: &str) -> [String; 3] {
    let (catalog, schema) = namespace
        .split_once(SEPARATOR)
        .unwrap_or((catalog, namespace));
    [
        catalog.to_owned(),
        schema.replace(SEPARATOR, "_"),
        name.to_owned(),
    ]
}

impl Fleet {
    /// Adopts what `mapping` lists, or without one, everything. Each table stands or falls alone.
    pub async fn adopt(
        &self,
        workspace: &str,
        mapping: Option<&[Mapping]>,
        catalog: &str,
        apply: bool,
        progress: Progress<'_>,
    ) -> Result<Vec<Finding>> {
        let workspace = workspace_named(&self.system.snapshot(), workspace)?.clone();
        let (candidates, mut findings) = self.candidates(&workspace, mapping, catalog).await?;
        if candidates.is_empty() && findings.is_empty() && mapping.is_none() {
            findings.push(Finding::new(
                Verdict::Note,
                "empty",
                format!("the warehouse {} has no tables", workspace.warehouse),
            ));
        }
        // A plan is tried out on a copy, so that it finds the collisions that applying it would.
        let mut draft = IndexSnapshot::clone(&self.system.snapshot());
        for (done, candidate) in (1..).zip(&candidates) {
            let outcome = self
                .adopt_one(&workspace, candidate, (!apply).then_some(&mut draft))
                .await;
            let finding = match outcome {
                Ok(()) => Finding::new(
                    if apply {
                        Verdict::Done
                    } else {
                        Verdict::Planned
                    },
                    "adopt",
                    candidate.kind.as_str(),
                ),
                Err(error)
                    if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::StateUnknown) =>
                {
                    Finding::new(Verdict::CouldNotTell, "could not ask", error.message)
                }
                Err(error) => Finding::new(Verdict::Wrong, "cannot adopt", error.message),
            };
            let names = [workspace.name.to_string()]
                .into_iter()
                .chain(candidate.path.clone())
                .collect();
            findings.push(Finding {
                dataset: Some(ObjectPath(names)),
                ..finding.at(&candidate.namespace, &candidate.upstream_name)
            });
            progress(done, candidates.len());
        }
        Ok(findings)
    }

    async fn candidates(
        &self,
        workspace: &Container,
        mapping: Option<&[Mapping]>,
        catalog: &str,
    ) -> Result<(Vec<Candidate>, Vec<Finding>)> {
        let unlisted = |failure| {
            ErrorKind::Unavailable.with(format!("cannot list the upstream: {}", why(failure)))
        };
        let mut existing = BTreeMap::<(String, String), Vec<(String, Kind)>>::new();
        for namespace in retried(|| self.upstream.namespaces(&workspace.warehouse))
            .await
            .map_err(unlisted)?
        {
            for (kind, name) in retried(|| self.upstream.contents(&workspace.warehouse, &namespace))
                .await
                .map_err(unlisted)?
            {
                existing
                    .entry((namespace.replace(SEPARATOR, "."), name))
                    .or_default()
                    .push((namespace.clone(), kind));
            }
        }
        let candidate = |(namespace, kind): &(String, Kind), name: &String, path| Candidate {
            namespace: namespace.clone(),
            upstream_name: name.clone(),
            kind: *kind,
            path,
        };
        // A row that matches no table exactly may match one in another letter case or Unicode form.
        let folded = |(namespace, name): &(String, String)| {
            (fold(namespace).into_owned(), fold(name).into_owned())
        };
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for key in existing.keys() {
            alike.entry(folded(key)).or_default().push(key);
        }
        let mut candidates = Vec::new();
        let mut seen = BTreeSet::new();
        for row in mapping.unwrap_or_default() {
            let written = (row.upstream_namespace.clone(), row.upstream_name.clone());
            let key = match alike.get(&folded(&written)).map(Vec::as_slice) {
                Some(&[only]) => only.clone(),
                _ => written,
            };
            let mistake = |what: &str| {
                Error::bad_request(format!("{}: {}.{} {what}", row.source, key.0, key.1))
            };
            match existing.get(&key).map(Vec::as_slice) {
                _ if !seen.insert(key.clone()) => return Err(mistake("is listed twice")),
                Some([one]) => candidates.push(candidate(
                    one,
                    &key.1,
                    [row.catalog.clone(), row.schema.clone(), row.name.clone()],
                )),
                Some(_) => {
                    return Err(mistake(
                        "could be in either of two namespaces, one of which has a dot in its name",
                    ));
                }
                None => return Err(mistake("is not in the upstream")),
            }
        }
        for ((_, name), places) in existing.iter().filter(|_| mapping.is_none()) {
            candidates.extend(
                places
                    .iter()
                    .map(|place| candidate(place, name, path_from(&place.0, name, catalog))),
            );
        }

        self.index.refresh().await?;
        let recorded = upstream_names(&self.system.snapshot())
            .into_iter()
            .collect::<BTreeSet<_>>();
        let mut findings = Vec::new();
        candidates.retain(|one| {
            let finding = if recorded.contains(&(
                workspace.warehouse.clone(),
                one.namespace.clone(),
                one.upstream_name.clone(),
            )) {
                Finding::new(Verdict::Ok, "already a dataset", "")
            } else if mapping.is_none() && id_in(&one.upstream_name).is_some() {
                Finding::new(
                    Verdict::Note,
                    "needs a mapping",
                    "passed over: only a mapping can give it a name",
                )
            } else {
                return true;
            };
            findings.push(finding.at(&one.namespace, &one.upstream_name));
            false
        });
        Ok((candidates, findings))
    }

    async fn adopt_one(
        &self,
        workspace: &Container,
        candidate: &Candidate,
        draft: Option<&mut IndexSnapshot>,
    ) -> Result<()> {
        let id = id_in(&candidate.upstream_name).unwrap_or_else(ObjectId::generate);
        let upstream = UpstreamName::stored(id, &candidate.namespace, &candidate.upstream_name);
        let unplaced = Arc::new(Dataset {
            id,
            ..Dataset::new(
                workspace,
                Name::new(&candidate.path[2])?,
                candidate.kind,
                upstream,
            )
            .adopted()
        });
        let permit = self.system.permit(&unplaced);
        let reply = match self.find_patiently(&permit).await {
            Presence::Present(reply) => reply,
            Presence::Absent => return Err(Error::bad_request("it has gone from the upstream")),
            Presence::Unknown(failure) => return Err(ErrorKind::Unavailable.with(why(failure))),
        };
        let locations = locations_in(&unplaced, &reply.metadata::<Placement>()?.metadata)?;
        let plan = |snapshot: &IndexSnapshot| {
            place(snapshot, workspace, &unplaced, &candidate.path, &locations)
        };
        if let Some(draft) = draft {
            for change in plan(draft)? {
                draft.apply(change);
            }
        } else {
            self.system
                .change("adopt", |snapshot| Ok((plan(snapshot)?, ())))
                .await?;
            self.details.record(&permit, &reply).await;
        }
        Ok(())
    }

    /// Only the Index knows which table has which name.
    pub fn export_mapping(&self, workspace: &str) -> Result<Vec<Mapping>> {
        let row = |permit: &Permit| {
            let [catalog, schema, name] = permit.path().try_into().ok()?;
            let namespace = permit.dataset().upstream_namespace();
            let upstream_name = permit.dataset().upstream_name().into_owned();
            Some(Mapping {
                upstream_namespace: namespace.replace(SEPARATOR, "."),
                upstream_name,
                catalog,
                schema,
                name,
                source: String::new(),
            })
        };
        Ok(self
            .tables(Some(workspace))?
            .iter()
            .filter(|permit| permit.dataset().lifecycle.is_live())
            .filter_map(row)
            .collect())
    }
}

/// The changes that put a dataset at `path`, with the catalog and schema that it needs.
fn place(
    snapshot: &IndexSnapshot,
    workspace: &Container,
    dataset: &Dataset,
    path: &[String; 3],
    locations: &[Location],
) -> Result<Vec<RecordWrite>> {
    let mut changes = Vec::new();
    let mut parent = workspace.clone();
    for name in &path[..2] {
        parent = if let Some(Object::Container(existing)) = snapshot.child(&parent, name) {
            Container::clone(existing)
        } else {
            let made = parent.child(name, PrincipalId::NONE, Properties::new())?;
            changes.push(made.clone().into());
            made
        };
    }
    if snapshot.share_at(parent.id).is_some() {
        return Err(Error::bad_request(
            "its schema is a share, which is read-only; a mapping can give it another",
        ));
    }
    if snapshot.child(&parent, dataset.name.as_str()).is_some() {
        return Err(Error::bad_request(
            "another dataset has this name, in some letter case; a mapping can give it another",
        ));
    }
    if snapshot.object(dataset.id).is_some() {
        return Err(Error::bad_request("another dataset has the id in its name"));
    }
    locations.iter().try_for_each(|location| {
        Guards::on(snapshot).refuse_overlap_among_remains(dataset.id, location)
    })?;
    changes.push(
        Dataset {
            catalog: parent.parent,
            schema: parent.id,
            ..dataset.clone()
        }
        .claiming(locations)
        .into(),
    );
    Ok(changes)
}
