//! `nightdesk tokens`

use anyhow::Result;
use clap::{Args, Subcommand};

use super::arguments::one_of;
use super::connect::{Connect, user};
use super::output::{Output, local_time, print};
use super::{Exit, say};
use crate::store::Role;

/// Create, list and revoke the tokens of the API and the console
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk tokens create dashboard --role VIEWER")]
pub struct Tokens {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Create a token and print it. It is stored hashed, and cannot be shown again
    #[command(after_help = "Example:\n  nightdesk tokens create erp-bot --role BOT")]
    Create {
        name: String,
        /// VIEWER reads; BOT also claims, reports and adds; OPERATOR does the rest
        #[arg(long, value_parser = one_of::<Role>)]
        role: Role,
    },
    /// List tokens, revoked ones too
    #[command(after_help = "Example:\n  nightdesk tokens list")]
    List,
    /// Revoke a token
    #[command(after_help = "Example:\n  nightdesk tokens revoke erp-bot")]
    Revoke { name: String },
}

impl Tokens {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        match self.command {
            Command::Create { name, role } => {
                let secret = connect.create(None)?.write(move |tx| tx.create_token(&name, role, &user())).wait()?;
                print(&format!("{secret}\n"))?;
            }
            Command::List => {
                let tokens = connect.open()?.read(|db| db.tokens())?;
                self.output.list(&tokens, &["NAME", "ROLE", "CREATED", "BY", "REVOKED"], |token| {
                    let (created, revoked) = (local_time(token.created_at), local_time(token.revoked_at));
                    vec![token.name.clone(), token.role.to_string(), created, token.created_by.clone(), revoked]
                })?;
            }
            Command::Revoke { name } => {
                let revoked = name.clone();
                connect.open()?.write(move |tx| tx.revoke_token(&revoked)).wait()?;
                say!("revoked `{name}`");
            }
        }
        Ok(Exit::Fine)
    }
}
