//! `acctune self-test`.

use acctune_results::Outcome;
use acctune_tuner::Planted;

use super::{AGENT, failure};
use crate::exit::Exit;
use crate::output::Output;

pub fn run(output: Output) -> anyhow::Result<Exit> {
    let planted = acctune_tuner::self_test(AGENT).map_err(failure)?;
    let line = |it: &Planted| match it.passed() {
        true => format!("ok    {}: {}\n", it.name, it.outcome.map_or("", Outcome::describe)),
        false => format!(
            "FAIL  {}: expected {}, got {:?}. {}\n",
            it.name, it.expected, it.outcome, it.detail
        ),
    };
    output.emit(&planted, || planted.iter().map(line).collect())?;
    Ok(if planted.iter().all(Planted::passed) { Exit::Done } else { Exit::Finding })
}
