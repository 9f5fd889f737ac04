//! Takes a Test through its steps, and stops at the first whose expectations do not hold.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;

use super::stage::Stage;
use super::{At, Finding, Result, given, observe};
use crate::clock::{Clock, Millis};
use crate::http::{App, Endpoint, Limits, Server, Transport};
use crate::manifest::{instant, pointer_step};
use crate::runner::{Options, Shutdown, Turns};
use crate::store::{Actor, Application, Location, Store};
use crate::workflow::{Test, Workflow};

/// What the parts of a rehearsal share.
pub(super) struct Scene<'a> {
    pub test: &'a Test,
    pub stage: &'a Stage,
    /// The derived one.
    pub workflow: Arc<Workflow>,
    pub store: Store,
    deadline: Instant,
}

pub(super) fn actor() -> Actor {
    Actor::local("test")
}

pub(super) fn play(workflow: &Workflow, test: &Test, deadline: Instant) -> Result<Vec<Finding>> {
    let mut stage = Stage::new().context("cannot make a scratch folder").at("")?;
    let workflow = Arc::new(stage.derive(workflow, &test.spec).at("/real")?);
    let start = instant(&test.spec.now, workflow.time_zone());
    let clock = Clock::manual(start.context("`now` is out of range").at("/now")?);
    let store = Store::open(Location::Folder(stage.store()), clock, None).at("")?;
    let _lock = store.lock_for_runner().at("")?;
    let application = Application { workflow: workflow.clone(), prune: false, actor: actor(), git_commit: None };
    store.write(move |tx| tx.apply(&application)).wait().at("")?;

    let (scene, shutdown) = (Scene { test, stage: &stage, workflow, store, deadline }, Shutdown::default());
    let (server, url) = serve(&scene.store, &shutdown).context("cannot listen on loopback").at("")?;
    let options = Options { once: false, labels: Vec::new(), max_processes: 1, url, lease: Duration::from_mins(1) };
    let findings = Turns::begin(&scene.store, &options, &shutdown).at("").and_then(|turns| scene.steps(turns));
    server.stop();
    findings
}

fn serve(store: &Store, shutdown: &Shutdown) -> std::io::Result<(Server, String)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    let (endpoint, limits) = (
        Endpoint { listener, tls: None, transport: Transport::Plain },
        Limits { connections: 64, patience: Duration::from_mins(1) },
    );
    Ok((Server::start(App::new(store.clone(), shutdown.clone()), vec![endpoint], limits)?, url))
}

impl Scene<'_> {
    fn steps(&self, mut turns: Turns) -> Result<Vec<Finding>> {
        for (index, step) in self.test.spec.steps.iter().enumerate() {
            let at = format!("/steps/{index}");
            given::give(self, step, &at)?;
            self.settle(&mut turns, index)?;
            let clock = self.store.clock();
            let end = clock.now() + step.advance.map_or(0, |span| span.millis());
            while clock.now() < end {
                clock.advance(self.next_moment().at(&at)?.min(end) - clock.now());
                self.settle(&mut turns, index)?;
            }
            let Some(expect) = &step.expect else { continue };
            let findings = observe::findings(self, expect, &format!("{at}/expect"))?;
            if !findings.is_empty() {
                return Ok(findings);
            }
        }
        Ok(Vec::new())
    }

    fn settle(&self, turns: &mut Turns, step: usize) -> Result<()> {
        let at = format!("/steps/{step}");
        let is_at_rest = turns.settle(self.deadline).at(&at)?;
        for (index, step) in self.test.spec.steps[..=step].iter().enumerate().rev() {
            for name in step.bots.keys() {
                let complaint = self.stage.cues().complaint(name);
                complaint.map_or(Ok(()), Err).at(&format!("/steps/{index}/bots/{}", pointer_step(name)))?;
            }
        }
        if is_at_rest && Instant::now() < self.deadline {
            return Ok(());
        }
        Err("the time ran out in this step; if no bot hangs or feeds itself, allow more with `--timeout`").at(&at)
    }

    /// When time alone next changes something.
    fn next_moment(&self) -> crate::store::Result<Millis> {
        let next = self.store.write(|tx| {
            let due = [Some(tx.next_due), tx.next_timer_due()?, tx.next_task_due()?];
            Ok(due.into_iter().flatten().filter(|due| *due > tx.now).min().unwrap_or(Millis::MAX))
        });
        next.wait()
    }
}
