//! A worker's round trip: it reports what it finished and claims more, in one commit.

use indexmap::IndexMap;

use super::{Actor, Item, Pool, Report, Reported, Result, Tx};

#[derive(Clone)]
pub struct Exchange {
    pub actor: Actor,
    pub reports: Vec<Report>,
    pub claim: Option<Claim>,
}

#[derive(Clone)]
pub struct Claim {
    pub pool: String,
    pub max: usize,
    /// A runner feeds its bots nothing from a stalled pool. Anyone who asks for an item is served.
    pub unless_stalled: bool,
}

#[derive(Default)]
pub struct Exchanged {
    /// One for each report, in order.
    pub reports: Vec<Reported>,
    pub items: Vec<Item>,
}

impl Tx<'_> {
    pub fn exchange(&mut self, exchange: &Exchange) -> Result<Exchanged> {
        self.exchange_all(std::slice::from_ref(exchange))?.swap_remove(0)
    }

    /// One that is refused changes nothing, and keeps no other from going through.
    pub(super) fn exchange_all(&mut self, exchanges: &[Exchange]) -> Result<Vec<Result<Exchanged>>> {
        let mut vouched_for = Vec::new();
        let pools: Vec<_> = exchanges.iter().map(|exchange| self.vet(exchange, &mut vouched_for)).collect();
        if let Some(Err(error)) = pools.iter().find(|pool| pool.as_ref().is_err_and(super::Error::is_the_stores)) {
            return Err(error.clone());
        }
        let accepted = || exchanges.iter().zip(&pools).filter(|(_, pool)| pool.is_ok());

        let reports =
            accepted().flat_map(|(exchange, _)| exchange.reports.iter().map(|report| (report, &exchange.actor)));
        let mut reported = self.report(&reports.collect::<Vec<_>>())?.into_iter();
        let answer = |(exchange, pool): (&Exchange, &Result<Option<Pool>>)| {
            pool.as_ref().map_err(Clone::clone)?;
            Ok(Exchanged { reports: reported.by_ref().take(exchange.reports.len()).collect(), items: Vec::new() })
        };
        let mut answers: Vec<Result<Exchanged>> = exchanges.iter().zip(&pools).map(answer).collect();

        let mut queues = IndexMap::new();
        for ((exchange, pool), answer) in exchanges.iter().zip(&pools).zip(&mut answers) {
            if let (Some(claim), Ok(Some(pool)), Ok(answer)) = (&exchange.claim, pool, answer)
                && !(claim.unless_stalled && self.state(pool).stall.is_some())
            {
                let (_, wishes, baskets) = queues.entry(pool.id).or_insert((pool, Vec::new(), Vec::new()));
                wishes.push((exchange.actor.holder, claim.max));
                baskets.push(&mut answer.items);
            }
        }
        for (pool, wishes, baskets) in queues.into_values() {
            baskets.into_iter().zip(self.claim(pool, &wishes)?).for_each(|(basket, items)| *basket = items);
        }
        Ok(answers)
    }

    /// Checks an exchange before anything is written, and finds the pool that it claims from.
    fn vet<'e>(&mut self, exchange: &'e Exchange, vouched_for: &mut Vec<&'e Actor>) -> Result<Option<Pool>> {
        if !vouched_for.contains(&&exchange.actor) {
            self.vouch_for(&exchange.actor)?;
            vouched_for.push(&exchange.actor);
        }
        exchange.claim.as_ref().map(|claim| self.open_pool(&claim.pool)).transpose()
    }
}
