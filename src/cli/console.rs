//! `nightdesk console`

use anyhow::{Context, Result, ensure};
use clap::Args;
use url::Url;

use super::connect::{Connect, user};
use super::output::print;
use super::{Exit, say};
use crate::store::LINK_LIFE;

/// Print a link that signs you in to the running runner's console, once, as an OPERATOR
#[derive(Args)]
#[command(after_help = "Examples:\n  nightdesk console\n  nightdesk console --url https://desk.example:7420")]
pub struct Console {
    /// Where your browser reaches the runner [default: its address on this machine]
    #[arg(long, value_name = "URL")]
    url: Option<Url>,
}

impl Console {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let store = connect.open()?;
        let mut runners = store.read(|db| db.runners())?;
        // One that only runs a `reload` serves nothing.
        runners.retain(|runner| !runner.url.is_empty());
        ensure!(!runners.is_empty(), "no runner is up, so nothing serves the console; start one with `nightdesk run`");
        let mut link = if let Some(url) = self.url {
            ensure!(matches!(url.scheme(), "http" | "https"), "`--url` must begin with `http://` or `https://`");
            url
        } else {
            // A folder is used from one machine only, whatever its containers are called.
            let here = format!("{}:", rustix::system::uname().nodename().to_string_lossy());
            let own = runners.iter().find(|runner| !store.uses_leases() || runner.name.starts_with(&here));
            own.context("no runner is up on this machine; say where your browser reaches one with `--url`")?
                .url
                .parse()?
        };
        let secret = store.write(|tx| tx.create_link(&user())).wait()?;
        link.set_path("/sign-in");
        link.set_query(Some(&format!("link={secret}")));
        print(&format!("{link}\n"))?;
        say!("the link works once, within {} minutes", LINK_LIFE / 60_000);
        Ok(Exit::Fine)
    }
}
