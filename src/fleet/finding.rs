//! Findings, which are the lines of a fleet command's report.

use icefront_core::access::Permit;
use icefront_core::catalog::ObjectPath;
use icefront_core::protocol::path::SEPARATOR;
use serde::Serialize;

icefront_core::text_enum! {
    /// How a check or a step came out, in rising order of severity. The most severe one sets the
    /// exit code, so something that is wrong is reported as such even if other checks had no
    /// answer.
    Verdict {
        Ok = "ok",
        Note = "note",
        Planned = "planned",
        Done = "done",
        CouldNotTell = "could not tell",
        Wrong = "wrong"
    }
}

impl Verdict {
    /// The verdict of a change that was carried out if `applied`, and otherwise only planned.
    pub(super) fn of_change(applied: bool) -> Self {
        if applied { Self::Done } else { Self::Planned }
    }
}

/// One thing that a command found, did or plans to do.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    /// A fixed word or two, for scripts to match on.
    pub topic: &'static str,
    /// The workspace, catalog, schema and name of the dataset that it is about, if any.
    pub dataset: Option<ObjectPath>,
    /// The namespace levels and name of the upstream table that it is about, if any.
    pub upstream: Option<ObjectPath>,
    pub detail: String,
}

impl Finding {
    pub(crate) fn new(verdict: Verdict, topic: &'static str, detail: impl Into<String>) -> Self {
        Self {
            verdict,
            topic,
            dataset: None,
            upstream: None,
            detail: detail.into(),
        }
    }

    /// A finding that the upstream or the Index gave no usable answer.
    pub(super) fn could_not_ask(detail: impl Into<String>) -> Self {
        Self::new(Verdict::CouldNotTell, "could not ask", detail)
    }

    /// Names the permit's dataset, and its upstream table, as what the finding is about.
    pub(super) fn about(self, permit: &Permit) -> Self {
        let dataset = permit.dataset();
        self.with_dataset(permit.workspace_name(), permit.path())
            .with_upstream(dataset.upstream_namespace(), &dataset.upstream_name())
    }

    pub(super) fn with_dataset(
        mut self,
        workspace: &str,
        path: impl IntoIterator<Item = String>,
    ) -> Self {
        let mut names = vec![workspace.to_owned()];
        names.extend(path);
        self.dataset = Some(ObjectPath(names));
        self
    }

    pub(super) fn with_upstream(mut self, namespace: &str, name: &str) -> Self {
        let mut names: Vec<_> = namespace.split(SEPARATOR).map(str::to_owned).collect();
        names.push(name.to_owned());
        self.upstream = Some(ObjectPath(names));
        self
    }

    /// Adds `text` to the end of the detail.
    pub(super) fn followed_by(mut self, text: &str) -> Self {
        self.detail.push_str(text);
        self
    }
}
