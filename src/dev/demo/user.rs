//! A user of the demo, who acts through the gateway's own routes.

use anyhow::Result;
use http::Method;
use icefront_core::grants::NamedGrant;
use icefront_embedded::sample;
use serde_json::{Value, json};

use super::tables::{Table, path};
use crate::client::remote::Remote;
use crate::dev::workspace::{WORKSPACE, explorer_link};
use crate::features::operations::types::NewOperation;
use crate::features::principals::types::{Credentials, NewPrincipal};
use crate::features::{grants, operations, principals};

/// An authenticated principal.
pub struct User {
    pub remote: Remote,
    /// Signs in to the explorer as this user.
    pub link: String,
    /// The gateway's address.
    pub uri: String,
}

/// A privilege or a role, and the path that it is granted on.
type Grant<'a> = (&'a str, &'a [&'a str]);

impl User {
    pub async fn log_in(uri: &str, workspace: &str, credentials: &Credentials) -> Result<Self> {
        let remote = Remote::new(uri, workspace.to_owned(), None)?
            .with_client_secret(&credentials.client_id, &credentials.client_secret)
            .await?;
        Ok(Self {
            remote,
            link: explorer_link(uri, credentials),
            uri: uri.to_owned(),
        })
    }

    /// Creates a principal with these grants, and logs in as it.
    pub async fn add_user(&self, name: &str, grants: &[Grant<'_>]) -> Result<Self> {
        let new = NewPrincipal {
            name: name.into(),
            require_operation: false,
        };
        self.add_principal(name, new, grants).await
    }

    /// Like [`Self::add_user`], for a shared engine, which may write only under an operation.
    pub async fn add_engine(&self, name: &str, grants: &[Grant<'_>]) -> Result<Self> {
        let new = NewPrincipal {
            name: name.into(),
            require_operation: true,
        };
        self.add_principal(name, new, grants).await
    }

    async fn add_principal(
        &self,
        name: &str,
        new: NewPrincipal,
        grants: &[Grant<'_>],
    ) -> Result<Self> {
        let created = self
            .remote
            .call(principals::endpoint::CreatePrincipal, new)
            .await?;
        for (privilege, on) in grants {
            let grant = NamedGrant::new(name, *privilege, path(on));
            self.remote.call(grants::endpoint::Grant, grant).await?;
        }
        Self::log_in(&self.uri, WORKSPACE, &created.value).await
    }

    pub async fn create(&self, table: &Table) -> Result<()> {
        let mut fields = Vec::new();
        for (id, column) in (1..).zip(table.columns) {
            fields.push(json!({
                "id": id,
                "name": column.name,
                "type": column.data_type,
                "required": id == 1,
                "doc": column.comment,
            }));
        }
        let body = json!({
            "name": table.name(),
            "schema": {"type": "struct", "fields": fields},
            "properties": {"comment": table.comment},
        });

        let tables = self.remote.tables_path(table.schema()).await?;
        self.remote.send(Method::POST, &tables, body).await?;
        Ok(())
    }

    /// Loads a table. Returns the path of its route, and the response.
    pub async fn load(&self, table: &Table) -> Result<(String, Value)> {
        let tables = self.remote.tables_path(table.schema()).await?;
        let route = format!("{tables}/{}", table.name());
        let loaded = self.remote.send(Method::GET, &route, Value::Null).await?;
        Ok((route, loaded))
    }

    pub async fn append(&self, table: &Table, rows: &[Value]) -> Result<()> {
        let (route, loaded) = self.load(table).await?;
        let commit = sample::append(&loaded["metadata"], rows).await?;
        self.remote.send(Method::POST, &route, commit).await?;
        Ok(())
    }

    /// Has the shared engine append rows for this user, under the operation `id`.
    pub async fn run_operation(
        &self,
        engine: &Self,
        id: &str,
        inputs: &[&[&str]],
        target: &Table,
        rows: &[Value],
    ) -> Result<()> {
        let operation = NewOperation {
            id: Some(id.into()),
            targets: vec![path(&target.path)],
            inputs: inputs.iter().map(|input| path(input)).collect(),
            executor: Some("scheduler".into()),
            once: true,
            lease_seconds: None,
        };
        self.remote
            .call(operations::endpoint::OpenOperation, operation)
            .await?;
        engine.append(target, rows).await?;
        self.remote
            .call_on(operations::endpoint::CloseOperation, id, ())
            .await?;
        Ok(())
    }
}
