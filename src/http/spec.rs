//! What identifies a route.

icefront_core::text_enum! {
    HttpVerb { Get = "GET", Head = "HEAD", Post = "POST", Put = "PUT", Patch = "PATCH", Delete = "DELETE" }
}

/// A route's method, path and name.
pub struct RouteSpec {
    pub verb: HttpVerb,
    /// The path, with placeholders such as `{table}`.
    pub template: &'static str,
    /// Names the route in metrics, in the audit and in the OpenAPI document.
    pub name: &'static str,
}

impl RouteSpec {
    /// The names of the template's parts in braces.
    pub fn placeholders(&self) -> impl Iterator<Item = &'static str> {
        self.template
            .split('/')
            .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }
}
