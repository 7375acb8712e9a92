//! The command `share` and its subcommands.

use anyhow::Result;
use clap::Subcommand;
use icefront_core::catalog::ObjectPath;
use uuid::Uuid;

use super::endpoint;
use super::types::Ending;
use super::types::{Acceptance, Offer, ShareStatus};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, plain_cells, print};
use crate::client::remote::Remote;

#[derive(Subcommand)]
pub enum Shares {
    /// List the shares that this workspace has offered and received
    List,
    /// Offer a table, or a schema's tables, read-only to another workspace
    Offer {
        /// The table or schema
        object: ObjectPath,
        /// The other workspace. Check its spelling: icefront does not say whether it exists
        #[arg(long, value_name = "WORKSPACE")]
        to: String,
        /// What to call the offer [default: the object's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// Accept an offer as a new, read-only schema, which can then be granted on
    Accept {
        /// Its id, from `share list`
        id: Uuid,
        /// Such as main.partner
        #[arg(long = "as", value_name = "SCHEMA", value_parser = parse_schema)]
        schema: [String; 2],
    },
    /// Withdraw a share that this workspace offered, or decline one that it received
    #[command(visible_alias = "decline")]
    Withdraw {
        /// Its id, from `share list`
        id: Uuid,
    },
}

fn parse_schema(text: &str) -> Result<[String; 2], String> {
    text.parse::<ObjectPath>()?
        .0
        .try_into()
        .map_err(|_| "write catalog.schema".to_owned())
}

impl Command for Shares {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListShares, ()).await?, |all| {
                print("Shares offered");
                columns!(&all.offered; id, name, to, status, on, lacks_table).print_as_table();
                print("Shares received");
                columns!(&all.received; id, name, from, status, on, lacks_table).print_as_table();
                if !all.ended.is_empty() {
                    print("Shares that have ended");
                    columns!(&all.ended; share.name, share.to, share.from, share.on, how, ended_at)
                        .print_as_table();
                }
            }),
            Self::Offer { object, to, name } => {
                let offer = Offer {
                    on: object,
                    to,
                    name,
                };
                let share = remote.call(endpoint::OfferShare, offer).await?;
                output.show(&share, |share| {
                    columns!([share]; id, name, on, to, status).print_as_lines();
                })
            }
            Self::Accept { id, schema } => {
                let said = format!("Accepted as {}.", ObjectPath(schema.to_vec()));
                remote
                    .call_on(endpoint::AcceptShare, id, Acceptance { schema })
                    .await?;
                output.done(&said)
            }
            Self::Withdraw { id } => {
                remote
                    .call_on(endpoint::EndShare, id, Ending::default())
                    .await?;
                output.done("The share has ended.")
            }
        })
    }
}

plain_cells!(ShareStatus);
