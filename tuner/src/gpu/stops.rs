//! Runs a trial build until every region in it has been dealt with, starting it again after a case
//! that crashes or hangs.

use std::time::Duration;

use acctune_wire::Stop;

use super::execution::Leaving;
use super::process::{Arrival, TrialProcess};
use super::replay::Replayer;
use crate::Error;

/// The work to be done at one region of a trial build.
pub trait StopHandler {
    /// Where it still wants the program to wait; nowhere, once it is done.
    fn stops(&self) -> Vec<Stop>;

    /// Works until it is done with this stop or the replayer breaks. Whatever broke it must not be
    /// tried again.
    fn handle(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<(), Error>;

    /// Its stops cannot be had. It must want none afterwards.
    fn give_up(&mut self, why: &str) -> Result<(), Error>;
}

/// `start` runs the program with the given stops, and `patience` is how long it may take to reach
/// the next. The program is ended as soon as nobody needs it.
pub fn handle_stops<P: TrialProcess>(
    handlers: &mut [impl StopHandler],
    patience: Duration,
    mut start: impl FnMut(Vec<Stop>) -> Result<P, Error>,
) -> Result<Option<Leaving>, Error> {
    let wanted = |handlers: &[_]| handlers.iter().flat_map(StopHandler::stops).collect::<Vec<_>>();
    while !wanted(handlers).is_empty() {
        let mut process = start(wanted(handlers))?;
        let mut broken = false;
        while !broken && !wanted(handlers).is_empty() {
            match process.advance(patience)? {
                Arrival::At(stop, refusal) => {
                    let mut replayer = Replayer::new(&mut process);
                    match (handlers.iter_mut().find(|it| it.stops().contains(&stop)), refusal) {
                        (Some(handler), None) => handler.handle(stop, &mut replayer)?,
                        (Some(handler), Some(refusal)) => handler.give_up(&refusal)?,
                        (None, _) => {}
                    }
                    broken = replayer.is_broken();
                }
                Arrival::Never(why) => {
                    let mut waiting = handlers.iter_mut().filter(|it| !it.stops().is_empty());
                    waiting.try_for_each(|handler| handler.give_up(&why))?;
                }
            }
        }
        if !broken {
            return Ok(process.dismiss());
        }
    }
    Ok(None)
}
