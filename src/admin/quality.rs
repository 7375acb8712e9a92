use icefront_core::catalog::Ident;
use icefront_core::rules::CheckResult;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::{Count, query};

query!(QualityQuery {
    /// A table.
    on: Ident,
    /// A branch or tag, which is judged as if it were published now. For `main`, the default, all its files are judged.
    r#ref: Option<String>,
});

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Quality {
    /// The snapshot that was judged. Null if the table has none.
    #[schema(required)]
    pub snapshot: Option<String>,
    /// False if a rule that refuses has not passed.
    pub passes: bool,
    pub results: Vec<CheckResult>,
}

query!(SampleQuery {
    /// A table.
    on: Ident,
    limit: Count<20, 1000>,
});
