//! The names that the access log has for a request. They are looked up only if it gets a line.

use icefront_core::audit::Subject;
use icefront_core::catalog::PrincipalId;
use icefront_core::principals::Identity;
use icefront_core::snapshot::IndexSnapshot;
use icefront_runtime::telemetry::{Topic, Trace};

use super::Authorizer;

/// The longest name of an object in the log. A name that led nowhere is any text that was sent.
const MAX_OBJECT_CHARS: usize = 512;

/// Who asked for what. These are for the operator: the caller may not be allowed to see them.
pub struct LoggedNames {
    pub principal: Option<String>,
    pub workspace: Option<String>,
    pub object: Option<String>,
}

impl Authorizer {
    /// Names a request's caller and topic as they are called now. What is gone is given by its id.
    pub fn logged_names(&self, trace: &Trace, topic: Option<&Topic>) -> LoggedNames {
        let snapshot = self.snapshots.latest();
        let workspace = topic.and_then(|topic| snapshot.container(topic.workspace));
        LoggedNames {
            principal: trace.caller().map(|caller| caller_name(&snapshot, caller)),
            workspace: workspace.map(|workspace| workspace.name.to_string()),
            object: topic.and_then(|topic| object_name(&snapshot, &topic.subject)),
        }
    }
}

fn caller_name(snapshot: &IndexSnapshot, caller: &Identity) -> String {
    let service_name = |id: PrincipalId| match snapshot.principal(id) {
        Some(record) => record.name.to_string(),
        None => id.to_string(),
    };
    match caller {
        Identity::User(user) => user.name.to_string(),
        Identity::Service { principal, .. } => service_name(*principal),
        Identity::Acting(acting) => format!(
            "{} for {}",
            service_name(acting.executor),
            caller_name(snapshot, &acting.subject)
        ),
    }
}

/// `None` for the workspace itself, and for a decision that is about no object.
fn object_name(snapshot: &IndexSnapshot, subject: &Subject) -> Option<String> {
    let name = match subject.object {
        Some(id) => match snapshot.object(id) {
            Some(object) => snapshot.path(object).join("."),
            None => id.to_string(),
        },
        None => subject.names.join("."),
    };
    (!name.is_empty()).then(|| name.chars().take(MAX_OBJECT_CHARS).collect())
}
