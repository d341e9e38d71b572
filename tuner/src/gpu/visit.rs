//! Runs a trial build until every region in it has been dealt with, starting it again after a case
//! that crashes or hangs.

use std::time::Duration;

use acctune_wire::{Stop, ToAgent};

use super::{Execution, Replayer, Step};
use crate::Error;

/// The work to be done at one region of a trial build.
pub trait Visitor {
    /// Where it still wants the program to wait; nowhere, once it is done.
    fn stops(&self) -> Vec<Stop>;

    /// Works until it is done with this stop or the replayer breaks. Whatever broke it must not be
    /// tried again.
    fn visit(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<(), Error>;

    /// Its stops cannot be had. It must want none afterwards.
    fn give_up(&mut self, why: &str) -> Result<(), Error>;
}

/// `start` runs the program with the given stops, and `patience` is how long it may take to reach
/// the next. The program is ended as soon as nobody needs it.
pub fn visit_all<'a>(
    visitors: &mut [impl Visitor],
    patience: Duration,
    mut start: impl FnMut(Vec<Stop>) -> Result<Execution<'a>, Error>,
) -> Result<(), Error> {
    let wanted = |visitors: &[_]| visitors.iter().flat_map(Visitor::stops).collect::<Vec<_>>();
    while !wanted(visitors).is_empty() {
        let mut execution = start(wanted(visitors))?;
        while !wanted(visitors).is_empty() {
            let why = match execution.next(patience) {
                Ok(Step::Entered { stop, refusal }) => {
                    let visitor =
                        visitors.iter_mut().find(|visitor| visitor.stops().contains(&stop));
                    let mut replayer = Replayer::new(&mut execution);
                    match (visitor, refusal) {
                        (Some(visitor), None) => visitor.visit(stop, &mut replayer)?,
                        (Some(visitor), Some(refusal)) => visitor.give_up(&refusal)?,
                        (None, _) => {}
                    }
                    if replayer.is_broken() {
                        break;
                    }
                    if !wanted(visitors).is_empty() {
                        execution.order(&ToAgent::Leave);
                    }
                    continue;
                }
                Ok(Step::Ended) => {
                    format!("the trial never reached the region: {}", execution.last_words())
                }
                Ok(_) => "the trial took too long to reach the region".to_owned(),
                Err(Error::Assemble(error @ acctune_cuda::AssembleError::Refused { .. })) => {
                    error.to_string()
                }
                Err(error) => return Err(error),
            };
            for visitor in visitors.iter_mut().filter(|visitor| !visitor.stops().is_empty()) {
                visitor.give_up(&why)?;
            }
        }
    }
    Ok(())
}
