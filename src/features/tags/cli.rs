//! The commands `tag`.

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
    /// With its place in words.
    fn named(self) -> (TagChange, String) {
        let Self {
            object: on,
            text,
            column,
        } = self;
        let (key, value) = text
            .split_once('=')
            .map_or((&*text, None), |(key, value)| (key, Some(value.into())));
        let place = column.as_ref().map_or_else(
            || on.to_string(),
            |column| format!("The column {column} of {on}"),
        );
        (
            TagChange {
                on,
                column,
                key: key.to_owned(),
                value,
                field_id: None,
            },
            place,
        )
    }
}

impl Command for Tags {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Set(tag) => {
                let text = tag.text.clone();
                let (tag, place) = tag.named();
                remote.call(endpoint::SetTag, tag).await?;
                output.done(&format!("{place} has the tag {text}"))
            }
            Self::Remove(tag) => {
                let (tag, place) = tag.named();
                let said = format!("{place} has no tag {}", tag.key);
                remote.call(endpoint::RemoveTag, tag).await?;
                output.done(&said)
            }
            Self::List { object: on, key } => {
                let all = remote
                    .call(
                        endpoint::ListTags,
                        TagsQuery {
                            on,
                            below: true,
                            key,
                        },
                    )
                    .await?;
                output.show(&all, |all| {
                    columns!(&all.tags; on, column, key, value).as_table()
                })
            }
        })
    }
}
