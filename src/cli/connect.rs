//! How a command reaches the store, and whom it acts as.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Args;

use super::remote::Remote;
use crate::clock::Clock;
use crate::store::{Actor, Location, Store};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Connect {
    /// A folder, or a postgres:// URL [default: .nightdesk]
    #[arg(long, global = true, env = "NIGHTDESK_STORE", hide_env_values = true, value_name = "STORE")]
    store: Option<String>,
}

impl Connect {
    /// Parsed here rather than by clap, whose errors would repeat a password.
    pub fn location(&self) -> Result<Location> {
        self.store
            .as_deref()
            .filter(|text| !text.is_empty())
            .unwrap_or(".nightdesk")
            .parse()
            .map_err(|why| anyhow!("{why}"))
    }

    /// The runner that a bot's commands go to, unless `--store` names a store for this one command.
    pub fn remote(&self) -> Result<Option<Remote>> {
        if self.store == std::env::var("NIGHTDESK_STORE").ok() { Remote::from_env() } else { Ok(None) }
    }

    /// Opens the store, and creates it if there is none. `root` is the folder of this machine's manifests.
    pub fn create(&self, root: Option<PathBuf>) -> Result<Store> {
        let location = self.location()?;
        self.refuse_in_task(&location)?;
        Store::open(location.clone(), Clock::from_env(), root)
            .map_err(|error| anyhow!("cannot open `{location}`: {error}"))
    }

    /// Opens a store that is there already, and creates no mistyped folder.
    pub fn open_as_it_is(&self) -> Result<Store> {
        let location = self.location()?;
        self.refuse_in_task(&location)?;
        if !location.exists()? {
            bail!("there is no store at `{location}`; run `nightdesk apply` first, or name the store with `--store`");
        }
        self.create(None)
    }

    /// Also brings it up to the present.
    pub fn open(&self) -> Result<Store> {
        let store = self.open_as_it_is()?;
        // A full disk must not keep anyone from looking.
        if let Err(error) = store.catch_up() {
            tracing::warn!("timeouts and retries may be out of date: {error}");
        }
        Ok(store)
    }

    /// A task is not told where the store is, so the default one would be a new, empty store in its folder.
    fn refuse_in_task(&self, location: &Location) -> Result<()> {
        let is_named = self.store.as_ref().is_some_and(|text| !text.is_empty());
        if !is_named && std::env::var_os("NIGHTDESK_TASK_ID").is_some() && !location.exists()? {
            bail!(
                "inside a task, only `items add`, `next`, `done` and `error` reach the runner; \
                 for the rest, call the API at `NIGHTDESK_URL`, or name the store with `--store`"
            );
        }
        Ok(())
    }
}

pub fn user() -> Actor {
    let named = ["NIGHTDESK_USER", "USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    Actor::local(named.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw())))
}
