//! `nightdesk stand-in`, which `test` starts in place of a bot.

use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Args;
use rustix::process::{Signal, getpid, kill_process};
use serde_json::json;

use super::Exit;
use super::remote::Remote;
use crate::http::{Claimed, Settled};
use crate::manifest::Mode;
use crate::manifest::test::BotOutcome;
use crate::rehearsal::stand_in::Cue;
use crate::store::{Item, Report};

#[derive(Args)]
pub struct StandIn {
    cue: PathBuf,
    /// What MAESTRO mode adds.
    #[arg(allow_hyphen_values = true)]
    for_the_sdk: Vec<String>,
}

impl StandIn {
    pub fn run(self) -> Result<Exit> {
        let cue: Cue = serde_json::from_slice(&fs::read(&self.cue)?)?;
        if matches!(cue.mode, Mode::Plain | Mode::Maestro) {
            return claim(&cue).map(|()| Exit::Fine);
        }
        for line in std::io::stdin().lock().lines() {
            let report = serde_json::to_string(&answer(&cue, &serde_json::from_str(&line?)?)?)?;
            if cue.mode == Mode::Item {
                fs::write(env::var("NIGHTDESK_RESULT")?, report)?;
            } else {
                writeln!(std::io::stdout(), "{report}")?;
            }
        }
        Ok(Exit::Fine)
    }
}

fn claim(cue: &Cue) -> Result<()> {
    let (pool, remote) = (env::var("NIGHTDESK_DATAPOOL")?, Remote::from_env()?.context("no runner started this")?);
    if pool.is_empty() {
        let reply = cue.reply_to_nothing();
        ensure!(reply.outcome == BotOutcome::Done, reply.message.unwrap_or_else(|| reply.outcome.to_string()));
        return Ok(());
    }
    while let Some(item) = remote.post::<Claimed>(&["datapools", &pool, "claim"], None, &json!({}))?.items.pop() {
        remote.post::<Settled>(&["reports"], None, &[answer(cue, &item)?])?;
        if cue.takes_one(&pool) {
            break;
        }
    }
    Ok(())
}

fn answer(cue: &Cue, item: &Item) -> Result<Report> {
    let report = cue.answer(item)?;
    if report.is_none() {
        // In ITEM mode, any exit code would be a report.
        kill_process(getpid(), Signal::KILL)?;
    }
    report.context("it has no report")
}
