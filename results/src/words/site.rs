//! Why a site's winner is faster, and what else there is to say about a site.

use super::counted;
use super::describe::sentences;
use crate::model::{Cost, Site};
use crate::{format_bytes, format_count, format_speedup, format_time};

/// The cause, from the figures that the winner moved. Empty where the site has no winner.
pub fn explain_site(site: &Site) -> String {
    let (before, Some(after)) = (site.before, site.winner().and_then(|it| it.cost())) else {
        return String::new();
    };
    let fell = |of: fn(&Cost) -> u64| of(&after) < of(&before) - of(&before) / 10;
    let moved = |what: &str, of: fn(&Cost) -> u64, format: fn(u64) -> String| {
        format!("{what} fell from {} to {}", format(of(&before)), format(of(&after)))
    };
    let each = |time_ns: u64, cost: Cost| format_time(time_ns / cost.launches.max(1));
    let kernel_time = moved("kernel time", |it| it.kernel_ns, format_time);
    // Every launch copies its arguments, which are no reason.
    let copied_arrays = before.copied_bytes / before.launches.max(1) > 4096;
    let mut reasons = vec![if before.launches == 0 {
        let gain = format_speedup(before.span_ns, after.span_ns);
        format!("the program is {gain} as fast in host time, which says nothing about a GPU")
    } else if fell(|it| it.launches)
        && fell(Cost::gaps_ns)
        && !(copied_arrays && fell(|it| it.copied_bytes))
    {
        let (cost, work) = (each(before.gaps_ns(), before), each(before.kernel_ns, before));
        let launches = moved("launches", |it| it.launches, format_count);
        let joined = if site.transformation == "merge" { "merged" } else { "fused" };
        format!("each launch cost {cost} for {work} of work; with the kernels {joined}, {launches}")
    } else if copied_arrays && fell(|it| it.copied_bytes) {
        let copies = moved("copies", |it| it.copied_bytes, format_bytes);
        let per_launch = format_bytes(before.copied_bytes / before.launches);
        format!(
            "the arrays were copied again and again, {per_launch} for each launch; they now stay on the device, and {copies}"
        )
    } else if fell(|it| it.launches) {
        format!("the fused kernels pass over memory fewer times: {kernel_time}")
    } else {
        let cause = match site.transformation.as_str() {
            "unnest" => "Inside a `data` construct, GCC copied scalars back at every launch",
            "launches" => "GCC's runtime made the driver map and unmap memory at every launch",
            "constants" => "GCC copied the regions' scalars to the device at every launch",
            "data" => "device memory was allocated and freed again and again",
            _ => "the host waited for each kernel before it launched the next",
        };
        let (old, new) = (each(before.gaps_ns(), before), each(after.gaps_ns(), after));
        format!("{cause}; a launch cost {old}, and now {new}")
    }];
    let saved = |of: fn(&Cost) -> u64| of(&before).saturating_sub(of(&after));
    if fell(|it| it.kernel_ns)
        && fell(Cost::gaps_ns)
        && saved(|it| it.kernel_ns) > saved(|it| it.span_ns) / 10
    {
        reasons.push(kernel_time);
    }
    sentences(&reasons)
}

impl Site {
    /// Such as `fusion_17 chain.f90 in step`, safe for a terminal. A site that spans the program has no
    /// one place.
    pub fn name(&self) -> String {
        if matches!(self.transformation.as_str(), "launches" | "unnest") && self.kernels.len() > 1 {
            return crate::sanitize(&format!("{} for {} kernels", self.id, self.kernels.len()));
        }
        let routine = if self.function.is_empty() { "" } else { " in " };
        crate::sanitize(&format!("{} {}{routine}{}", self.id, self.file, self.function))
    }

    /// Such as `1.80 s → 520 ms, 3.46× as fast`.
    pub fn result(&self) -> String {
        let (before, time) = (self.before.span_ns, format_time(self.before.span_ns));
        match self.winner().and_then(|it| it.cost()).map(|cost| cost.span_ns) {
            Some(after) => format!(
                "{time} → {}, {} as fast",
                format_time(after),
                format_speedup(before, after)
            ),
            None if before > 0 => format!("{time}, {}", self.verdict.describe()),
            None => self.verdict.describe().to_owned(),
        }
    }

    /// As (label, text).
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = Vec::from_iter(self.winner().map(|it| ("Change", it.steps.join("; "))));
        facts.extend((!self.refusals.contains(&self.reason)).then(|| ("Why", self.reason.clone())));
        let tried =
            self.candidates.iter().filter_map(|candidate| {
                let outcome = candidate.outcome?;
                Some(candidate.cost().filter(|_| outcome.is_correct()).map_or_else(
                    || outcome.describe().to_owned(),
                    |cost| format_time(cost.span_ns),
                ))
            });
        let tried: Vec<_> = tried.collect();
        if !tried.is_empty() {
            let count = counted(tried.len() as u64, "candidate", "candidates");
            facts.push(("Tried", format!("{count}: {}", tried.join(", "))));
        }
        facts.extend(self.refusals.iter().map(|refusal| ("Refused", refusal.clone())));
        facts.retain(|(_, text)| !text.is_empty());
        facts
    }
}
