//! STREAM mode: one process is given item after item on stdin, and answers each with a line on stdout.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use indexmap::IndexSet;

use super::worker::{Next, Step, Worker};
use crate::process::{Command, Conversation, Heard};
use crate::store::{Assignment, Ending, Item, Report, Result};
use crate::value::{excerpt, keeping_digits};

/// A bot that gathers a full `prefetch` before it answers learns after this long that no more is coming.
const HUNGER: Duration = Duration::from_secs(1);

const ANSWERS_REMEMBERED: usize = 1000;

struct Stream<'s> {
    worker: &'s Worker<'s>,
    command: &'s Command,
    bot: Conversation,
    /// Sent and not yet reported, oldest first. What the bot logs is put down to the oldest.
    held: IndexSet<i64>,
    /// The latest reports' items.
    answered: VecDeque<i64>,
    is_open: bool,
}

pub(super) fn work_off(worker: &Worker, command: &Command, items: &[Item]) -> Result<Option<Box<Assignment>>> {
    let bot = match command.converse() {
        Ok(bot) => bot,
        Err(error) => return worker.retire(Ending::Unstartable(error.to_string())),
    };
    let mut stream = Stream { worker, command, bot, held: IndexSet::new(), answered: VecDeque::new(), is_open: true };
    stream.send(items)?;
    let complaint = stream.converse()?;
    let finished = stream.bot.finish(&mut |bytes| worker.log.write(bytes));
    worker.retire(complaint.map_or_else(|| worker.ending(&finished), |why| Ending::Failed(why, None)))
}

impl Stream<'_> {
    fn send(&mut self, items: &[Item]) -> Result<()> {
        let mut lines = Vec::new();
        for item in items {
            serde_json::to_writer(&mut lines, item)?;
            lines.push(b'\n');
        }
        if self.held.is_empty() {
            self.worker.log.turn_to(items.first().map(|item| item.id));
        }
        self.held.extend(items.iter().map(|item| item.id));
        if !self.worker.shift.is_aborted() {
            self.bot.send(&lines);
        }
        Ok(())
    }

    /// Goes on until the bot's stdout ends. Returns why the bot was stopped, if it broke the protocol.
    fn converse(&mut self) -> Result<Option<String>> {
        let prefetch = self.worker.assignment.automation.spec.prefetch as usize;
        let mut complaint = None;
        loop {
            if self.held.is_empty() || !self.worker.assignment.drains {
                self.close();
            }
            let deadline = (self.is_open && self.held.len() < prefetch).then(|| Instant::now() + HUNGER);
            let log = self.worker.log;
            let mut reports = Vec::new();
            let lines = match self.bot.receive(deadline, &mut |bytes| log.write(bytes)) {
                Heard::Closed => return Ok(complaint),
                Heard::Nothing => None,
                Heard::TooLong => Some(Err("it wrote a line that is over the limit of 16 MiB".to_owned())),
                Heard::Lines(lines) => Some(Ok(String::from_utf8_lossy(lines).into_owned())),
            };
            let is_hungry = lines.is_none();
            let heard = lines.map_or(Ok(()), |lines| {
                // Every line is read, so that the good reports after a bad one still count.
                lines?.split_inclusive('\n').map(|line| self.hear(line, &mut reports)).fold(Ok(()), Result::and)
            });
            if let Err(why) = heard {
                complaint.get_or_insert(why);
                self.close();
                self.bot.stop();
            }
            if is_hungry || !reports.is_empty() {
                let room = if self.is_open { prefetch - self.held.len() } else { 0 };
                match self.worker.step(Step { reports, room, ..Step::default() })? {
                    Next::Items(items) if !items.is_empty() => self.send(&items)?,
                    _ if is_hungry => self.close(),
                    _ => {}
                }
            }
        }
    }

    fn close(&mut self) {
        self.is_open = false;
        self.bot.close_stdin();
    }

    /// A line that does not try to be a report is only logged. One that tries and fails would leave both sides waiting.
    fn hear(&mut self, line: &str, reports: &mut Vec<Report>) -> Result<(), String> {
        let hidden = || self.command.mask.hide(line);
        match serde_json::from_str::<Report>(&keeping_digits(line)) {
            Ok(report) if self.held.shift_remove(&report.id) => {
                self.worker.log.turn_to(self.held.first().copied());
                self.answered.truncate(ANSWERS_REMEMBERED);
                self.answered.push_front(report.id);
                reports.push(Worker::hide_secrets(self.command, report));
                Ok(())
            }
            // The store finds a repeat harmless, and lets a contradiction change nothing.
            Ok(report) if self.answered.contains(&report.id) => {
                reports.push(Worker::hide_secrets(self.command, report));
                Ok(())
            }
            Ok(report) => Err(format!("it reported item {}, which it does not hold", report.id)),
            Err(error)
                if line.trim_start().starts_with('{')
                    && ["\"id\"", "\"state\""].iter().all(|key| line.contains(key)) =>
            {
                let why = self.command.mask.hide(&error.to_string()).into_owned();
                Err(format!("its line `{}` is not a report: {why}", excerpt(hidden().trim())))
            }
            Err(_) => {
                self.worker.log.write(hidden().as_bytes());
                Ok(())
            }
        }
    }
}
