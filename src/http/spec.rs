//! What identifies a route.

icefront_core::text_enum! {
    HttpVerb { Get = "GET", Head = "HEAD", Post = "POST", Put = "PUT", Patch = "PATCH", Delete = "DELETE" }
}

pub struct Spec {
    pub verb: HttpVerb,
    pub template: &'static str,
    pub name: &'static str,
}

impl Spec {
    /// The names of the template's parts in braces.
    pub fn placeholders(&self) -> impl Iterator<Item = &'static str> {
        self.template
            .split('/')
            .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }
}
