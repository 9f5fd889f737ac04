//! The part of the first pass that the reader cannot do: whether the outputs refuse so much that the file fails.

use super::jobs::{self, Piece};
use super::{Error, Halt, Loader};
use crate::format::{Checked, Code, FileFault};
use crate::route::Router;
use crate::store::Conclusion;

/// Reads only as far as it must, which is to the first good job unless a limit applies.
pub(super) fn prove(loader: &Loader, checked: &Checked, router: &mut Router) -> Result<(), Halt> {
    let (is_strict, limit) = (loader.recipe.reader.is_strict(), loader.recipe.max_rejected);
    let needs_one = loader.input.increment.is_none();
    let may_fail = router.can_refuse() || checked.shape().grouped;
    if !may_fail || jobs::come_in_parts(loader, checked) || !(is_strict || needs_one || limit.is_some()) {
        return Ok(());
    }
    let headers = [false, true].map(|eof| loader.input.header.values(eof));
    let (mut good, mut refused, mut first, mut is_proven) = (0, 0, None, false);
    let outcome = jobs::each(loader, checked, |piece| {
        let Piece::Job(job) = piece else { return Ok(()) };
        let Err(misfit) = router.check(job.record, &headers[usize::from(job.place.eof)]) else {
            good += 1;
            is_proven = !is_strict && limit.is_none();
            return if is_proven { Err(Error::Stopped.into()) } else { Ok(()) };
        };
        let (line, why) = (job.record.line(), format!("line {}: {misfit}", job.record.line()));
        if is_strict {
            let mut conclusion = Conclusion::failed(misfit.code, "a job does not fit its outputs", &why);
            if let Conclusion::Failed(fault) = &mut conclusion {
                fault["line"] = line.into();
            }
            return Err(Halt::Fault(conclusion));
        }
        refused += 1;
        first.get_or_insert(why);
        Ok(())
    });
    if is_proven {
        return Ok(());
    }
    outcome?;
    let Some(first) = first else { return Ok(()) };
    let (rejected, records) = (refused + checked.rejected(), checked.records() + checked.rejected());
    let fault = |code, message| Err(FileFault { code, line: None, message }.into());
    match limit {
        _ if good == 0 && needs_one => {
            fault(Code::NoReadableRecord, format!("no record fits the outputs; the first is on {first}"))
        }
        Some(most) if most.is_exceeded(rejected, records) => fault(
            Code::TooManyRejected,
            format!(
                "{rejected} of {records} records are rejected, past the `maxRejected` of {most}; one is on {first}"
            ),
        ),
        _ => Ok(()),
    }
}
