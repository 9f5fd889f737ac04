//! Pools. A declared one can only be paused and resumed; an unmanaged one is the API's own.

use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{App, Csv, Json, Operator, Path, Problem, Result, Viewer};
use crate::manifest::Datapool;
use crate::store::{self, Action, Actor, Db, PoolStatus, Tx};

const ACTIONS_SHOWN: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct Pools {
    items: Vec<PoolStatus>,
}

#[derive(Serialize, JsonSchema)]
pub struct PoolDetail {
    #[serde(flatten)]
    status: PoolStatus,
    definition: Datapool,
    /// Who lately did what to the pool itself, latest first.
    actions: Vec<Action>,
}

fn detail(db: &Db, name: &str) -> store::Result<PoolDetail> {
    let (pool, _) = db.pool_named(name)?;
    let actions = db.pool_actions(&pool, ACTIONS_SHOWN)?;
    Ok(PoolDetail { status: db.pool_status(name)?, definition: pool.spec().clone(), actions })
}

/// A pool's state is written at the commit, so it is read afterwards.
async fn change(
    app: App,
    actor: Actor,
    name: String,
    change: impl Fn(&mut Tx, &str, &Actor) -> store::Result<()> + Send + 'static,
) -> Result<Json<PoolDetail>> {
    let name = app.write(actor, move |tx, actor| change(tx, &name, actor).map(|()| name.clone())).await?;
    app.read(move |db| detail(db, &name)).await.map(Json)
}

pub async fn list(State(app): State<App>, _: Viewer) -> Result<Json<Pools>> {
    app.read(|db| Ok(Json(Pools { items: db.status()?.datapools }))).await
}

pub async fn show(State(app): State<App>, _: Viewer, Path(name): Path<String>) -> Result<Json<PoolDetail>> {
    app.read(move |db| detail(db, &name)).await.map(Json)
}

pub async fn template(State(app): State<App>, _: Viewer, Path(name): Path<String>) -> Result<Csv> {
    app.read(move |db| Ok(Csv::new(&name, db.pool_named(&name)?.0.example_csv()))).await
}

pub async fn activate(
    State(app): State<App>,
    Operator(actor): Operator,
    Path(name): Path<String>,
) -> Result<Json<PoolDetail>> {
    change(app, actor, name, |tx, name, actor| tx.set_pool_active(name, true, actor)).await
}

pub async fn deactivate(
    State(app): State<App>,
    Operator(actor): Operator,
    Path(name): Path<String>,
) -> Result<Json<PoolDetail>> {
    change(app, actor, name, |tx, name, actor| tx.set_pool_active(name, false, actor)).await
}

pub async fn create(
    State(app): State<App>,
    Operator(actor): Operator,
    Json(spec): Json<Datapool>,
) -> Result<Json<PoolDetail>> {
    change(app, actor, spec.name.clone(), move |tx, _, actor| tx.create_unmanaged_pool(&spec, actor).map(drop)).await
}

pub async fn redefine(
    State(app): State<App>,
    Operator(actor): Operator,
    Path(name): Path<String>,
    Json(spec): Json<Datapool>,
) -> Result<Json<PoolDetail>> {
    if spec.name != name {
        return Err(Problem::invalid("a pool cannot be renamed; give the same `name` in the path and in the body"));
    }
    change(app, actor, name, move |tx, _, actor| tx.change_unmanaged_pool(&spec, actor).map(drop)).await
}

pub async fn remove(
    State(app): State<App>,
    Operator(actor): Operator,
    Path(name): Path<String>,
) -> Result<Json<PoolDetail>> {
    change(app, actor, name, |tx, name, actor| tx.drop_unmanaged_pool(name, actor)).await
}
