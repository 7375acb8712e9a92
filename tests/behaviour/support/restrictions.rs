//! Restrictions on tables with the columns `id` and `note`.

use serde_json::{Value, json};

use super::maintenance::MAINTAINING;
use super::rows::ids_at;
use super::{Client, ORDERS, Reply, SALES, World, with};

/// The fields that give the principal `ann` some rows.
pub fn rows_for_ann(filter: &str) -> Value {
    json!({"rows": [{"to": ["ann"], "where": filter}]})
}

impl World {
    /// Returns a world whose table `orders` has the ids 1, 2 and 30, and `ann`, an editor of its schema
    /// who gets those below 10.
    pub async fn with_restricted_reader(more: &[(&str, &str)]) -> (Self, Client) {
        let (world, _) = Self::with_orders(&[MAINTAINING, more].concat()).await;
        world.admin.insert("orders", &[1, 2, 30]).await.is(200);
        let ann = world.principal("ann", &[("editor", SALES)]).await;
        world
            .admin
            .restrict("r", &rows_for_ann("id < 10"))
            .await
            .is(200);
        (world, ann)
    }

    /// Returns the executor `spark`, an editor of one object.
    pub async fn shared_spark(&self, on: &[&str]) -> Client {
        let admin = &self.admin;
        let spark = json!({"name": "spark", "require_operation": true});
        let credentials = admin.post("@/principals", &spark).await.is(201);
        admin.grant("spark", "editor", on).await.is(204);
        admin.logged_in(credentials).await
    }
}

impl Client {
    /// Sets a restriction on `orders` that spares the admin, unless `more` says otherwise.
    pub async fn restrict(&self, name: &str, more: &Value) -> Reply {
        let request = with(json!({"on": ORDERS, "except": ["admin"]}), more);
        self.put(&format!("@/restrictions/{name}"), &request).await
    }

    /// The ids in the files that a load of a table leads to.
    pub async fn loaded_ids(&self, name: &str) -> Vec<i64> {
        let loaded = self.load(name).await;
        if loaded["metadata"]["refs"]["main"].is_null() {
            return Vec::new();
        }
        ids_at(&loaded, "main")
    }
}
