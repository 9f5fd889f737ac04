//! Uploading a file into a pool. It ends on the page of its load, with the receipt and the rejected rows.

use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{Multipart, State};
use axum::response::Response;
use maud::html;

use super::form::{Fields, PROOF, select};
use super::layout::{POOLS, Page};
use super::paths;
use super::visit::Visit;
use super::widgets::{button, download};
use crate::http::api::{self, loads::Reading};
use crate::http::{Csv, Operator, Path, Problem, Query, Result, Upload, Viewer};
use crate::manifest::{Kind, Spec};
use crate::store::Load;

/// Of any part of the form but the file, in bytes.
const LONGEST_PART: usize = 1000;
const MOST_PARTS: usize = 10;

async fn page(visit: Visit, name: String, sent: Fields, refusal: Option<Problem>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let ((pool, _), workflow, path) = (db.pool_named(&name)?, db.workflow()?, paths::pool(&name));
        let formats: Vec<_> = workflow.specs().filter(|spec| spec.kind() == Kind::Format).map(Spec::name).collect();
        let schema = &pool.spec().schema;
        // The file comes last, so that all else is known, and the proof checked, before it is read.
        let body = html! { form.card.narrow method="post" enctype="multipart/form-data" {
            (visit.proof_field())
            fieldset {
                div.whole.stack {
                    p {
                        "The first row names the columns"
                        @if !schema.is_empty() { ": " }
                        @for field in schema { code { (field.name) } @if field.is_required() { span.quiet { " (required)" } } " " }
                    }
                    p { (download(&format!("{path}/example"), "Download an example")) }
                }
                label.field {
                    span.name { "Encoding" }
                    input name="encoding" value=[sent.get("encoding")] placeholder="UTF-8";
                    span.hint { "Older spreadsheets often save windows-1252" }
                }
                @if !formats.is_empty() { label.field {
                    span.name { "Read it by" }
                    (select("format", "The datapool’s schema", formats, &sent))
                } }
                label.field.whole {
                    span.name { "File" span.hint { "CSV, XLSX or JSONL" } }
                    input type="file" name="file" required;
                    span.hint { "Good rows are added. A bad one is listed with its line and the reason, and stops nothing else." }
                }
            }
            div.submit { button.button.primary { "Import" } (button(&path, "Go back")) }
        } };
        Ok(Page::form(POOLS, "Import CSV", body, refusal).under(&name, path))
    });
    page.await
}

pub async fn ask(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    page(visit, name, Fields::default(), None).await
}

pub async fn example(visit: Visit, name: Path<String>) -> Result<Csv> {
    api::datapools::template(State(visit.app.clone()), Viewer(visit.actor.clone()), name).await
}

/// Notes each part before the file in `sent`.
async fn import(visit: &Visit, pool: String, mut parts: Multipart, sent: &mut Fields) -> Result<Load> {
    let broken =
        |error: MultipartError| Problem::invalid(format!("the upload did not arrive whole: {}", error.body_text()));
    while let Some(mut part) = parts.next_field().await.map_err(broken)? {
        if let Some(file_name) = part.file_name().map(str::to_owned) {
            visit.check_proof(sent.get(PROOF).unwrap_or_default())?;
            if file_name.is_empty() {
                break;
            }
            let given = |name| sent.filled(name).map(|value| value.trim().to_owned());
            let reading = Reading {
                file_name: Some(file_name),
                encoding: given("encoding"),
                format: given("format"),
                record: None,
            };
            let (app, actor) = (State(visit.app.clone()), Operator(visit.actor.clone()));
            return Ok(api::loads::import(app, actor, Path(pool), Query(reading), Upload::of(0, part).await?).await?.0);
        }
        let mut text = Vec::new();
        while let Some(chunk) = part.chunk().await.map_err(broken)? {
            text.extend(chunk);
            if text.len() > LONGEST_PART {
                return Err(Problem::invalid(format!("a field of the form is longer than {LONGEST_PART} bytes")));
            }
        }
        sent.0.push((part.name().unwrap_or_default().into(), String::from_utf8_lossy(&text).into()));
        if sent.0.len() > MOST_PARTS {
            break;
        }
    }
    Err(Problem::invalid("choose a file"))
}

pub async fn run(
    visit: Visit,
    Path(name): Path<String>,
    parts: Result<Multipart, MultipartRejection>,
) -> Result<Response> {
    let (parts, mut sent) = (parts.map_err(|rejection| Problem::invalid(rejection.body_text()))?, Fields::default());
    match import(&visit, name.clone(), parts, &mut sent).await {
        Ok(load) => Ok(super::load::lead_to(&visit, &load)),
        Err(refusal) => page(visit, name, sent, Some(refusal)).await,
    }
}
