//! How a command reaches the store, and whom it acts as.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Args;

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

    /// Opens the store, and creates it if there is none. `root` is the folder of this machine's manifests.
    pub fn create(&self, root: Option<PathBuf>) -> Result<Store> {
        let location = self.location()?;
        Store::open(location.clone(), Clock::from_env(), root)
            .map_err(|error| anyhow!("cannot open `{location}`: {error}"))
    }

    /// Opens a store that is there already, and brings it up to the present. A mistyped folder is not created.
    pub fn open(&self) -> Result<Store> {
        let location = self.location()?;
        if !location.exists() {
            bail!("there is no store at `{location}`; run `nightdesk apply` first, or name the store with `--store`");
        }
        let store = self.create(None)?;
        // A full disk must not keep anyone from looking.
        if let Err(error) = store.catch_up() {
            tracing::warn!("timeouts and retries may be out of date: {error}");
        }
        Ok(store)
    }
}

pub fn user() -> Actor {
    let named = ["NIGHTDESK_USER", "USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    Actor::local(named.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw())))
}
