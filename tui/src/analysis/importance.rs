//! Which parameters matter.

use super::VariantFacts;

#[derive(Clone, Copy, Debug)]
pub struct Importance {
    /// An index into the facts' parameters.
    pub parameter: usize,
    /// The share of the variance of log time that the parameter explains alone, from 0 to 1.
    pub share: f64,
    /// The code of its value in the fastest variant.
    pub fastest: u32,
}

/// Every parameter that takes two values or more among the correct variants, weightiest first.
///
/// The share is ω² of a one-way analysis of variance, which gives a parameter no credit for merely
/// having many values. Parameters that a search varies together share the credit and each gets all
/// of it, so the shares need not sum to 1.
pub fn importance(facts: &VariantFacts) -> Vec<Importance> {
    let timed = facts.points.iter().enumerate().filter(|&(at, _)| !facts.is_unlike(at));
    let logs: Vec<(usize, f64)> =
        timed.filter_map(|(at, point)| Some((at, point.correct_time()?.ln()))).collect();
    let Some(&(fastest, _)) = logs.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else {
        return Vec::new();
    };
    let count = logs.len() as f64;
    let mean = logs.iter().map(|(_, log)| log).sum::<f64>() / count;
    let total: f64 = logs.iter().map(|(_, log)| (log - mean).powi(2)).sum();

    let mut ranking = Vec::new();
    for (index, parameter) in facts.parameters.iter().enumerate() {
        let mut groups = vec![(0.0, 0.0); parameter.values.len()];
        for &(at, log) in &logs {
            let (members, sum) = &mut groups[parameter.codes[at] as usize];
            *members += 1.0;
            *sum += log - mean;
        }
        groups.retain(|&(members, _)| members > 0.0);
        let levels = groups.len() as f64;
        if levels < 2.0 {
            continue;
        }
        let between: f64 = groups.iter().map(|(members, sum)| sum * sum / members).sum();
        let within = (total - between) / (count - levels);
        let share = (between - (levels - 1.0) * within) / (total + within);
        let share = if share.is_finite() { share.clamp(0.0, 1.0) } else { 0.0 };
        ranking.push(Importance { parameter: index, share, fastest: parameter.codes[fastest] });
    }
    ranking.sort_by(|a, b| b.share.total_cmp(&a.share));
    ranking
}
