//! Policy files, which hold a workspace's grants, groups, rules and tags.

mod applying;
mod columns;
mod round_trips;
mod steps;
mod workspaces;

use crate::support::cli::CommandOutput;
use crate::support::*;

const ADMIN: &str = "[[grant]]\non = '.'\nprivilege = 'admin'\nprincipal = 'admin'\n";

fn expectation(fields: &str) -> String {
    format!("[[rule]]\nname = 'r'\non = 'main.sales.orders'\nkind = 'expect'\n{fields}\n")
}

impl World {
    async fn prune_to(&self, policy: &str) -> CommandOutput {
        self.write("policy.toml", policy);
        self.run("policy apply policy.toml --prune").await
    }

    async fn exported(&self) -> Value {
        self.admin.get("@/policy").await.is(200)
    }

    /// Gives `orders` these text columns after `id`.
    async fn set_text_columns(&self, texts: &[(i64, &str)]) {
        let texts = texts
            .iter()
            .map(|(id, name)| column(*id, name, "string", false));
        let columns: Vec<_> = [column(1, "id", "long", false)]
            .into_iter()
            .chain(texts)
            .collect();
        self.admin
            .post("$/orders", &set_columns(&json!(columns)))
            .await
            .is(200);
    }
}
