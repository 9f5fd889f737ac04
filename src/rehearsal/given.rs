//! Hands the workflow what a step gives: cues for stand-ins, files, items, and starts by hand.

use std::fs::File;
use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};

use super::play::{Scene, actor};
use super::{At, Result, workbook};
use crate::manifest::test::{GivenFile, GivenItem, Printout, Step};
use crate::manifest::{FormatType, pointer_step};
use crate::rules::Cause;
use crate::store::{self, Addition, NewTask};
use crate::workflow::Parser;

pub(super) fn give(scene: &Scene, step: &Step, at: &str) -> Result<()> {
    let (cues, at) = (scene.stage.cues(), |key: &str, name: &str| format!("{at}/{key}/{}", pointer_step(name)));
    for (name, replies) in &step.bots {
        cues.bot(&scene.workflow, name, replies).at(&at("bots", name))?;
    }
    for (name, ends) in &step.scripts {
        cues.scripts(name, *ends).at(&at("scripts", name))?;
    }
    for (name, printout) in &step.datasources {
        let written = match printout {
            Printout::Text(text) => cues.datasource(name, &mut text.as_bytes(), false),
            Printout::Error(text) => cues.datasource(name, &mut text.as_bytes(), true),
            Printout::Path(path) => {
                File::open(scene.test.folder().join(path)).and_then(|mut file| cues.datasource(name, &mut file, false))
            }
        };
        written.at(&at("datasources", name))?;
    }
    for (name, files) in &step.files {
        for (index, file) in files.iter().enumerate() {
            drop_file(scene, name, file).at(&format!("{}/{index}", at("files", name)))?;
        }
    }
    for (pool, items) in &step.items {
        add(scene, pool.clone(), items.clone()).at(&at("items", pool))?;
    }
    for (index, name) in step.start.iter().enumerate() {
        start(scene, name.clone()).at(&at("start", &index.to_string()))?;
    }
    Ok(())
}

fn drop_file(scene: &Scene, parser: &str, given: &GivenFile) -> anyhow::Result<()> {
    let (parser, name) = scene.workflow.parser(parser).zip(given.file_name()).context("it has no parser or name")?;
    let mut content: Box<dyn Read> = match (&given.path, &given.rows) {
        (Some(path), _) => Box::new(File::open(scene.test.folder().join(path))?),
        (_, Some(rows)) => Box::new(io::Cursor::new(table(parser, name, rows)?)),
        _ => Box::new(io::Cursor::new(encoded(parser, given.text.as_deref().unwrap_or_default())?)),
    };
    let mut options = File::options();
    options.create(true).write(true).append(given.append).truncate(!given.append);
    let mut file = options.open(parser.input_directory.join(name))?;
    io::copy(&mut content, &mut file)?;
    let now = Duration::from_millis(scene.store.clock().now().max(0) as u64);
    Ok(file.set_modified(SystemTime::UNIX_EPOCH + now)?)
}

fn encoded(parser: &Parser, text: &str) -> anyhow::Result<Vec<u8>> {
    let lacking = || format!("this has a character that `{}`, the parser's `encoding`, lacks", parser.spec.encoding);
    parser.reader.encode(text).with_context(lacking)
}

fn table(parser: &Parser, name: &str, rows: &[Vec<String>]) -> anyhow::Result<Vec<u8>> {
    let (format, kind) = (parser.format.clone().unwrap_or_default(), parser.reader.type_of(name));
    if kind == FormatType::Xlsx {
        return workbook::of(format.sheet.as_deref().unwrap_or("Sheet1"), rows);
    }
    ensure!(kind == FormatType::Delimited, "`rows` cannot be written as {kind}; give this file as `text`");
    let (quote, end) = (&format.quote, parser.spec.user_defined_eol.as_deref().unwrap_or("\n"));
    let quoted = |cell: &String| match quote.as_str() {
        "" => cell.clone(),
        _ => format!("{quote}{}{quote}", cell.replace(quote, &quote.repeat(2))),
    };
    let delimiter = format.delimiter.as_deref().unwrap_or(",");
    let lines = rows.iter().map(|row| row.iter().map(quoted).collect::<Vec<_>>().join(delimiter) + end);
    encoded(parser, &lines.collect::<String>())
}

fn add(scene: &Scene, pool: String, items: Vec<GivenItem>) -> store::Result<()> {
    let added = scene.store.write(move |tx| {
        let addition = |GivenItem { values, priority, not_before }: &GivenItem| {
            let not_before = not_before.as_deref().map(|text| tx.time_from(text)).transpose()?;
            Ok(Addition { values: values.clone(), priority: *priority, not_before })
        };
        let additions = items.iter().map(addition).collect::<store::Result<Vec<_>>>()?;
        tx.add_items(&pool, &additions, &actor())
    });
    added.wait().map(drop)
}

fn start(scene: &Scene, name: String) -> store::Result<()> {
    let is_automation = scene.workflow.automation(&name).is_some();
    let started = scene.store.write(move |tx| {
        if is_automation {
            let task = NewTask { automation: name.clone(), ..NewTask::default() };
            tx.start_task(&task, Cause::Manual, Some(&actor())).map(drop)
        } else {
            tx.reload(&name, &actor()).map(drop)
        }
    });
    started.wait()
}
