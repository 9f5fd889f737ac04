//! Pools that are made through the API. `apply` leaves them alone, and nothing here touches a declared one.

use std::sync::Arc;

use super::actions::Subject;
use super::pools::unknown;
use super::{Actor, Error, Gravity, Pool, Result, Standing, Tx};
use crate::manifest::Datapool;
use crate::workflow;

impl Tx<'_> {
    /// A dropped pool of that name comes back, with its items.
    pub fn create_unmanaged_pool(&mut self, spec: &Datapool, actor: &Actor) -> Result<Pool> {
        let definition = self.checked(spec)?;
        let pool = match self.open_pool(&spec.name) {
            Err(Error::NotFound(_)) => self.create_pool(definition, Standing::Unmanaged)?,
            Ok(old) if old.standing == Standing::Dropped => self.replace_definition(&old, &definition)?,
            Ok(_) => return Err(Error::Conflict(format!("there is a pool `{}` already", spec.name))),
            Err(error) => return Err(error),
        };
        self.record_action(actor, "created", Subject::Pool(pool.id), None)?;
        Ok(pool)
    }

    /// Refuses whatever `apply` would refuse, or do only with `--prune`.
    pub fn change_unmanaged_pool(&mut self, spec: &Datapool, actor: &Actor) -> Result<Pool> {
        let (old, definition) = (self.open_unmanaged(&spec.name)?, self.checked(spec)?);
        self.record_action(actor, "redefined", Subject::Pool(old.id), None)?;
        self.replace_definition(&old, &definition)
    }

    /// Its items stay, and can still be read.
    pub fn drop_unmanaged_pool(&mut self, name: &str, actor: &Actor) -> Result<()> {
        let pool = self.open_unmanaged(name)?;
        self.drop_pool(&pool)?;
        self.record_action(actor, "dropped", Subject::Pool(pool.id), None)
    }

    fn open_unmanaged(&mut self, name: &str) -> Result<Pool> {
        let pool = self.open_pool(name)?;
        match pool.standing {
            Standing::Unmanaged => Ok(pool),
            Standing::Dropped => Err(Error::NotFound(format!("the pool `{name}` was dropped"))),
            Standing::Declared => Err(Error::Conflict(format!(
                "the pool `{name}` is declared in a manifest; change it there, and run `nightdesk apply`"
            ))),
        }
    }

    fn checked(&self, spec: &Datapool) -> Result<Arc<workflow::Pool>> {
        let (pool, workflow) = (workflow::Pool::checked(spec).map_err(Error::Invalid)?, self.workflow()?);
        if let Some(name) = spec.default_automation.as_ref().filter(|name| workflow.automation(name).is_none()) {
            return Err(unknown("automation", name, workflow.automations().map(|known| known.name.as_str())));
        }
        Ok(Arc::new(pool))
    }

    fn replace_definition(&mut self, old: &Pool, definition: &Arc<workflow::Pool>) -> Result<Pool> {
        let state = self.state(old).clone();
        let impacts = self.impacts_on(old, &state, definition)?;
        if let Some((_, why)) = impacts.into_iter().find(|(gravity, _)| *gravity != Gravity::Note) {
            return Err(Error::Conflict(why));
        }
        self.redefine_pool(old, definition, Standing::Unmanaged)?;
        let pool = self.open_pool_with_id(old.id)?;
        self.reconsider(&pool);
        Ok(pool)
    }
}
