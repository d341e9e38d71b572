//! Puts each region's winners in the order of how good they are on all inputs.

use acctune_results::{Severity, beats};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::locate::{self, Origin};
use crate::patched::Patched;
use crate::searched::{Choice, Searched, name, reorders, rewrites};
use crate::{Error, parallel};

/// How many of a region's winners are timed. One build holds one winner of every region.
const FIELD: usize = 6;

/// A difference of less than this share of an input's kernel time decides nothing.
const NEGLIGIBLE: f64 = 0.005;

/// A region's time on each input; `None` if its build failed on one.
type Times = Option<Vec<u64>>;

pub fn rank(context: &Context, baseline: &Baseline, regions: &mut [Searched]) -> Result<(), Error> {
    let field = regions.iter().map(|it| it.winners.len()).max().unwrap_or(0).min(FIELD);
    // The host cannot tell one region's time from another's.
    if baseline.inputs.is_empty() || field == 0 || context.machine().is_none() {
        return Ok(());
    }
    context.recorder.progress("timing the winners on each input", 0.9)?;
    // The first build has no winner in it.
    let places = (0..=field).map(|place| place.checked_sub(1)).collect();
    let builds = parallel::map(places, context.options.jobs, |place| {
        time(context, baseline, regions, place)
    });
    let builds = builds.into_iter().collect::<Result<Vec<_>, _>>()?;
    let Some(as_written) = &builds[0] else { return Ok(()) };
    let totals =
        (0..=baseline.inputs.len()).map(|input| as_written.iter().map(|it| it[input]).sum());
    let totals: Vec<u64> = totals.collect();
    for (index, region) in regions.iter_mut().enumerate().filter(|(_, it)| !it.winners.is_empty()) {
        let own = builds[1..].iter().take(region.winners.len());
        let own: Vec<Times> = own.map(|build| Some(build.as_ref()?[index].clone())).collect();
        let order = order(&as_written[index], &own, &totals);
        region.winners = order.into_iter().map(|place| region.winners[place].clone()).collect();
        if region.winners.is_empty() {
            let message =
                "left as written, because each of its faster variants is slower on another input";
            let at = Some(baseline.sources.place(region.id));
            context.recorder.note("other-input", Severity::Note, at, message)?;
        }
    }
    Ok(())
}

/// For each region, its time on each input, with the winners at this place built in.
fn time(
    context: &Context,
    baseline: &Baseline,
    regions: &[Searched],
    place: Option<usize>,
) -> Result<Option<Vec<Vec<u64>>>, Error> {
    let choices: Vec<Choice> =
        regions.iter().filter_map(|it| Some((it, it.winners.get(place?)?))).collect();
    let (rewrites, options) = (rewrites(&choices), baseline.build_options());
    let Ok(mut patched) =
        Patched::build(context, baseline, &name(&choices), rewrites.clone(), &options)?
    else {
        return Ok(None);
    };
    patched.slot().starts_quickly = true;
    let mut times = vec![Vec::new(); regions.len()];
    for input in baseline.all_inputs(context) {
        let reorders = reorders(&choices) || baseline.sources.reorders;
        let (result, observed) = input.try_build(context, patched.slot(), reorders)?;
        if !result.outcome.is_correct() {
            return Ok(None);
        }
        let traces =
            locate::by_origin(&observed.seen, context.options.rank, &baseline.sources, &rewrites);
        for (region, times) in regions.iter().zip(&mut times) {
            times.push(traces.get(&Origin::Region(region.id)).map_or(0, |it| it.total_ns()));
        }
    }
    Ok(Some(times))
}

/// The places of the winners that are slower on no input, those first whose worst input is nearest to
/// the best there. Ties keep their order. A build may have failed for another region's sake, so
/// winners without times come last, for confirmation to judge.
fn order(as_written: &[u64], winners: &[Times], totals: &[u64]) -> Vec<usize> {
    let pad = |times: &[u64]| -> Vec<u64> {
        times
            .iter()
            .zip(totals)
            .map(|(time, &total)| time + 1 + (NEGLIGIBLE * total as f64) as u64)
            .collect()
    };
    let as_written = pad(as_written);
    let timed =
        winners.iter().enumerate().filter_map(|(place, it)| Some((place, pad(it.as_ref()?))));
    let harms = |times: &[u64]| times.iter().zip(&as_written).any(|(&new, &old)| beats(old, new));
    let timed: Vec<_> = timed.filter(|(_, times)| !harms(times)).collect();
    let best = |input: usize| timed.iter().map(|(_, times)| times[input]).min().unwrap_or(1) as f64;
    // In millionths of the best time.
    let worst = |times: &[u64]| {
        times
            .iter()
            .enumerate()
            .map(|(input, &time)| (1e6 * time as f64 / best(input)) as u64)
            .max()
    };
    let mut ranked: Vec<_> =
        timed.iter().map(|(place, times)| (worst(times).unwrap_or(0), *place)).collect();
    let least = ranked.iter().map(|&(worst, _)| worst).min().unwrap_or(0);
    ranked.sort_by_key(|&(worst, place)| (if beats(least, worst) { worst } else { least }, place));
    let untimed = (0..winners.len()).filter(|&place| winners[place].is_none());
    ranked.into_iter().map(|(_, place)| place).chain(untimed).collect()
}

#[cfg(test)]
mod tests {
    fn order(winners: &[Option<[u64; 2]>]) -> Vec<usize> {
        let winners: Vec<_> = winners.iter().map(|times| times.map(Vec::from)).collect();
        super::order(&[10_000, 1_000], &winners, &[10_000, 1_000])
    }

    #[test]
    fn a_winner_that_is_good_on_both_inputs_comes_before_one_that_is_best_on_one() {
        assert_eq!(order(&[Some([5_000, 700]), Some([5_300, 500]), None]), [1, 0, 2]);
    }

    #[test]
    fn ties_keep_their_order_and_a_winner_that_harms_an_input_is_dropped() {
        assert_eq!(order(&[Some([5_050, 505]), Some([5_000, 500])]), [0, 1]);
        assert_eq!(order(&[Some([1_000, 1_200]), Some([9_000, 990])]), [1]);
    }
}
