//! The command `tag` and its subcommands.

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::ObjectPath;

use super::endpoint;
use super::types::{TagChange, TagsQuery};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns};
use crate::client::remote::Remote;

#[derive(Subcommand)]
pub enum Tags {
    /// Set a tag, or change its value
    Set(Tag),
    /// Remove a tag. With a value, only if it has that one
    Remove(Tag),
    /// List the tags on an object, its columns, and all that is in it
    List {
        /// The object
        #[arg(default_value = ".")]
        object: ObjectPath,
        /// Only those with this key
        #[arg(long)]
        key: Option<String>,
    },
}

#[derive(Args)]
pub struct Tag {
    /// Such as main.sales.orders
    object: ObjectPath,
    /// Such as pii=email, or a key alone
    #[arg(value_name = "KEY[=VALUE]")]
    text: String,
    /// A column of that table. A field of a struct is struct.field
    #[arg(long)]
    column: Option<String>,
}

impl Tag {
    /// Returns the request, and the tag's place in words.
    fn into_change(self) -> (TagChange, String) {
        let (key, value) = match self.text.split_once('=') {
            Some((key, value)) => (key.to_owned(), Some(value.to_owned())),
            None => (self.text, None),
        };
        let place = match &self.column {
            Some(column) => format!("The column {column} of {}", self.object),
            None => self.object.to_string(),
        };
        let change = TagChange {
            on: self.object,
            column: self.column,
            key,
            value,
            field_id: None,
        };
        (change, place)
    }
}

impl Command for Tags {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Set(tag) => {
                let text = tag.text.clone();
                let (tag, place) = tag.into_change();
                remote.call(endpoint::SetTag, tag).await?;
                output.done(&format!("{place} has the tag {text}"))
            }
            Self::Remove(tag) => {
                let (tag, place) = tag.into_change();
                let said = format!("{place} has no tag {}", tag.key);
                remote.call(endpoint::RemoveTag, tag).await?;
                output.done(&said)
            }
            Self::List { object: on, key } => {
                let query = TagsQuery {
                    on,
                    below: true,
                    key,
                };
                let all = remote.call(endpoint::ListTags, query).await?;
                output.show(&all, |all| {
                    columns!(&all.tags; on, column, key, value).print_as_table();
                })
            }
        })
    }
}
