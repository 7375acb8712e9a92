//! Every route. The router, `/v1/config`, the metrics' labels and the audit's actions all go by
//! this list. Each feature declares its own admin routes.

use std::sync::LazyLock;

use http::Method;
use icefront_core::catalog::Kind;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::protocol::path;

use crate::features::{Features, MountedRoute};
use crate::http::endpoint::RouteKind;
use crate::http::params::Params;
use crate::http::spec::{HttpVerb, RouteSpec};

/// Declares an enum of routes, each with its method, its path template and its name.
macro_rules! routes {
    ($(#[$doc:meta])* $group:ident, $base:literal { $($route:ident = $method:ident $path:literal $name:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $group {
            $($route),+
        }

        impl $group {
            pub const ALL: &[Self] = &[$(Self::$route),+];

            pub const fn spec(self) -> &'static RouteSpec {
                match self {
                    $(Self::$route => {
                        &RouteSpec { verb: HttpVerb::$method, template: concat!($base, $path), name: $name }
                    })+
                }
            }
        }
    };
}

routes! {
    /// The routes outside any workspace. Only the list of workspaces needs a token.
    Open, "" {
        Tokens = Post "/v1/oauth/tokens" "get_token",
        Issuers = Get "/api/v1/sign-in" "list_issuers",
        DeviceSignIn = Get "/api/v1/sign-in/{issuer}/device" "describe_device_sign_in",
        BeginSignIn = Post "/api/v1/sign-in/{issuer}/begin" "begin_sign_in",
        FinishSignIn = Post "/api/v1/sign-in/{issuer}/token" "finish_sign_in",
        SignOut = Post "/api/v1/sign-in/{issuer}/revoke" "sign_out",
        Workspaces = Get "/api/v1/workspaces" "list_workspaces",
        OpenApi = Get "/api/v1/openapi.json" "openapi",
        Explorer = Get "/ui" "explorer",
        ExplorerFile = Get "/ui/{file}" "explorer_file",
        Health = Get "/healthz" "health",
        Ready = Get "/readyz" "ready",
        Metrics = Get "/metrics" "metrics",
    }
}

routes! {
    /// The routes of the Iceberg REST protocol.
    Iceberg, "/v1" {
        LoadTable = Get "/{prefix}/namespaces/{namespace}/tables/{table}" "load_table",
        Config = Get "/config" "get_config",
        ListNamespaces = Get "/{prefix}/namespaces" "list_namespaces",
        CreateNamespace = Post "/{prefix}/namespaces" "create_namespace",
        LoadNamespace = Get "/{prefix}/namespaces/{namespace}" "load_namespace",
        NamespaceExists = Head "/{prefix}/namespaces/{namespace}" "namespace_exists",
        DropNamespace = Delete "/{prefix}/namespaces/{namespace}" "drop_namespace",
        UpdateNamespace = Post "/{prefix}/namespaces/{namespace}/properties" "update_namespace",
        ListTables = Get "/{prefix}/namespaces/{namespace}/tables" "list_tables",
        CreateTable = Post "/{prefix}/namespaces/{namespace}/tables" "create_table",
        RegisterTable = Post "/{prefix}/namespaces/{namespace}/register" "register_table",
        TableExists = Head "/{prefix}/namespaces/{namespace}/tables/{table}" "table_exists",
        UpdateTable = Post "/{prefix}/namespaces/{namespace}/tables/{table}" "update_table",
        DropTable = Delete "/{prefix}/namespaces/{namespace}/tables/{table}" "drop_table",
        UnregisterTable = Post "/{prefix}/namespaces/{namespace}/tables/{table}/unregister" "unregister_table",
        LoadCredentials = Get "/{prefix}/namespaces/{namespace}/tables/{table}/credentials" "load_credentials",
        SignForTable = Post "/{prefix}/namespaces/{namespace}/tables/{table}/sign" "sign_for_table",
        ReportMetrics = Post "/{prefix}/namespaces/{namespace}/tables/{table}/metrics" "report_metrics",
        PlanScan = Post "/{prefix}/namespaces/{namespace}/tables/{table}/plan" "plan_scan",
        FetchPlan = Get "/{prefix}/namespaces/{namespace}/tables/{table}/plan/{plan-id}" "fetch_plan",
        CancelPlan = Delete "/{prefix}/namespaces/{namespace}/tables/{table}/plan/{plan-id}" "cancel_plan",
        FetchTasks = Post "/{prefix}/namespaces/{namespace}/tables/{table}/tasks" "fetch_tasks",
        RenameTable = Post "/{prefix}/tables/rename" "rename_table",
        CommitTransaction = Post "/{prefix}/transactions/commit" "commit_transaction",
        ListViews = Get "/{prefix}/namespaces/{namespace}/views" "list_views",
        CreateView = Post "/{prefix}/namespaces/{namespace}/views" "create_view",
        RegisterView = Post "/{prefix}/namespaces/{namespace}/register-view" "register_view",
        LoadView = Get "/{prefix}/namespaces/{namespace}/views/{view}" "load_view",
        ViewExists = Head "/{prefix}/namespaces/{namespace}/views/{view}" "view_exists",
        ReplaceView = Post "/{prefix}/namespaces/{namespace}/views/{view}" "replace_view",
        DropView = Delete "/{prefix}/namespaces/{namespace}/views/{view}" "drop_view",
        RenameView = Post "/{prefix}/views/rename" "rename_view",
        Sign = Post "/{prefix}/aws/s3/sign" "sign",
        RefreshCredentials = Get "/{prefix}/datasets/{id}/credentials" "refresh_credentials",
    }
}

impl Iceberg {
    /// The kind of dataset that the route is about. It is `Table` for a route that is about none.
    pub fn kind(self) -> Kind {
        match self {
            Self::ListViews
            | Self::CreateView
            | Self::RegisterView
            | Self::LoadView
            | Self::ViewExists
            | Self::ReplaceView
            | Self::DropView
            | Self::RenameView => Kind::View,
            _ => Kind::Table,
        }
    }
}

/// Each route with its template's segments, by [`Route::position`].
static TEMPLATES: LazyLock<Vec<(Route, Vec<&str>)>> = LazyLock::new(|| {
    Route::all()
        .map(|route| (route, route.spec().template.split('/').collect()))
        .collect()
});

/// More segments than any template has, so that a longer path matches nothing.
const MAX_SEGMENTS: usize = 10;

/// Any route that the gateway serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Open(Open),
    Iceberg(Iceberg),
    Admin(&'static MountedRoute<Features>),
}

impl Route {
    pub fn all() -> impl Iterator<Item = Self> {
        let iceberg = Iceberg::ALL.iter().copied();
        let admin = Features::routes().iter();
        iceberg
            .map(Self::Iceberg)
            .chain(admin.map(Self::Admin))
            .chain(Open::ALL.iter().copied().map(Self::Open))
    }

    /// Its position in [`Self::all`].
    fn position(self) -> usize {
        match self {
            Self::Iceberg(route) => route as usize,
            Self::Admin(route) => Iceberg::ALL.len() + route.position,
            Self::Open(route) => Iceberg::ALL.len() + Features::routes().len() + route as usize,
        }
    }

    pub fn spec(self) -> &'static RouteSpec {
        match self {
            Self::Open(route) => route.spec(),
            Self::Iceberg(route) => route.spec(),
            Self::Admin(mounted) => &mounted.route.spec,
        }
    }

    /// Reads the parts of a path that this route's template names.
    pub fn params(self, path: &str) -> Params<'_> {
        Params {
            template: &TEMPLATES[self.position()].1,
            path,
            plus_is_space: true,
        }
    }

    /// Finds the route of a request. A known path with another method is a 405, and not a 404.
    pub fn find(method: &Method, path: &str) -> Result<Self> {
        let mut segments = [""; MAX_SEGMENTS];
        let mut count = 0;
        for segment in path::segments(path).take(MAX_SEGMENTS) {
            segments[count] = segment;
            count += 1;
        }

        let mut refusal = ErrorKind::NotFound;
        for (route, template) in TEMPLATES.iter() {
            if !matches_template(template, &segments[..count]) {
                continue;
            }
            if route.spec().verb.as_str() == method.as_str() {
                return Ok(*route);
            }
            refusal = ErrorKind::MethodNotAllowed;
        }
        Err(refusal.with(format!("icefront does not serve {method} {path}")))
    }

    /// Whether it may change something. A few routes take a body only to read.
    pub fn writes(self) -> bool {
        use Iceberg::{CancelPlan, FetchTasks, PlanScan, ReportMetrics, Sign, SignForTable};
        self.takes_body()
            && !matches!(
                self,
                Self::Iceberg(
                    Sign | SignForTable | ReportMetrics | PlanScan | CancelPlan | FetchTasks
                )
            )
    }

    /// Whether it is a read whose answer may grow with the workspace. Loading a view is one,
    /// because of the views of `information_schema`.
    pub fn is_query(self) -> bool {
        use Iceberg::{ListNamespaces, ListTables, ListViews, LoadView};
        !self.writes()
            && matches!(
                self,
                Self::Admin(_) | Self::Iceberg(ListNamespaces | ListTables | ListViews | LoadView)
            )
    }

    /// Whether it may wait a long time for something to answer with.
    pub fn is_long_poll(self) -> bool {
        matches!(self, Self::Admin(mounted) if mounted.route.kind == RouteKind::LongPoll)
    }

    pub fn is_table_commit(self) -> bool {
        matches!(
            self,
            Self::Iceberg(Iceberg::UpdateTable | Iceberg::CommitTransaction)
        )
    }

    pub fn takes_body(self) -> bool {
        !matches!(self.spec().verb, HttpVerb::Get | HttpVerb::Head)
    }
}

fn matches_template(template: &[&str], segments: &[&str]) -> bool {
    template.len() == segments.len()
        && template
            .iter()
            .zip(segments)
            .all(|(wanted, given)| wanted.starts_with('{') || wanted == given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_route_is_found_by_its_own_template_and_has_its_own_name() {
        for (position, route) in Route::all().enumerate() {
            let spec = route.spec();
            assert_eq!(
                Route::find(&spec.verb.as_str().parse().unwrap(), spec.template).unwrap(),
                route
            );
            assert_eq!(route.position(), position);
            assert_eq!(
                Route::all()
                    .filter(|other| other.spec().name == spec.name)
                    .count(),
                1
            );
        }
    }
}
