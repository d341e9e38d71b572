//! Why a variant is faster than the baseline, as far as the measurements show.

use std::cmp::Ordering;

use super::counted;
use super::describe::sentences;
use super::figures::{Pair, longest, threads};
use crate::model::{Device, DeviceKind, Kernel, Variant};
use crate::{Gain, beats, ceiling, format_speedup};

/// More reasons than this bury the first.
const MOST_REASONS: usize = 3;

/// A few plain sentences on why `winner` is faster than `baseline`, or that it is not. The cause
/// comes from the winner's steps, and only figures that were measured for both are given.
pub fn explain(kernel: &Kernel, baseline: &Variant, winner: &Variant, device: &Device) -> String {
    if !winner.outcome.is_correct() {
        return format!("It cannot be used: {}.", winner.outcome.describe());
    }
    let Some(Gain { before_ns: before, after_ns: after, .. }) = Gain::expected(baseline, winner)
    else {
        return "It has no time to compare with the baseline's.".to_owned();
    };
    let pair = Pair { old: baseline, new: winner, device };
    let mut reasons = if winner.id == baseline.id {
        vec![describe_baseline(kernel, baseline)]
    } else if !beats(after, before) {
        pair.trade_off(before, after)
    } else if device.kind == DeviceKind::Host {
        let gain = format_speedup(before, after);
        vec![format!("the program is {gain} as fast in host time, which says nothing about a GPU")]
    } else {
        pair.reasons(kernel)
    };
    reasons.extend(ceiling(winner, device).describe().map(|share| format!("it uses {share}")));
    sentences(&reasons)
}

fn describe_baseline(kernel: &Kernel, baseline: &Variant) -> String {
    let rivals = kernel.variants.iter().filter(|variant| variant.id != baseline.id);
    let rivals = rivals.filter(|variant| variant.toolchain.is_default());
    let gains: Vec<Gain> = rivals.filter_map(|rival| Gain::expected(baseline, rival)).collect();
    if gains.is_empty() || gains.iter().any(|gain| beats(gain.after_ns, gain.before_ns)) {
        return "this is the region as written".to_owned();
    }
    let tried = counted(gains.len() as u64, "correct variant", "correct variants");
    format!("of {tried}, none beats the region as written by more than the noise")
}

impl Pair<'_> {
    fn trade_off(&self, before: u64, after: u64) -> Vec<String> {
        let host = if self.device.kind == DeviceKind::Host { " in host time" } else { "" };
        let mut sentences = vec![match beats(before, after) {
            true => {
                format!("it takes {} as long as the baseline{host}", format_speedup(after, before))
            }
            false => format!("it ties with the baseline{host}"),
        }];
        let registers = self.both(|variant| variant.registers).filter(|(old, new)| new < old);
        sentences.extend(registers.map(|(old, new)| format!("registers fell from {old} to {new}")));
        sentences.extend(self.theoretical_occupancy());
        sentences
    }

    /// The causes that the steps give, and then the figures that moved most.
    fn reasons(&self, kernel: &Kernel) -> Vec<String> {
        let mut reasons = self.causes(kernel);
        let figures = [
            self.threads(),
            self.coalescing(),
            self.lanes(),
            self.local_memory(),
            self.occupancy(),
            self.cache_traffic(),
            self.arithmetic(),
            self.launch_count(),
        ];
        let most =
            if reasons.is_empty() { MOST_REASONS } else { MOST_REASONS - 1 }.max(reasons.len());
        for figure in figures.into_iter().flatten() {
            let start = figure.split([',', ';']).next().unwrap_or_default();
            if reasons.len() < most && !reasons.iter().any(|reason| reason.contains(start)) {
                reasons.push(figure);
            }
        }
        reasons.truncate(MOST_REASONS);
        let same = self.old.schedule == self.new.schedule;
        let retooled = self.old.toolchain != self.new.toolchain && !self.new.toolchain.is_default();
        if reasons.is_empty() && !(same && retooled) {
            reasons.push(self.division());
            reasons.extend(self.stall());
        }
        if retooled {
            let toolchain = self.new.toolchain.describe();
            reasons.push(match (same, reasons.is_empty()) {
                (true, true) => format!(
                    "only the toolchain differs ({toolchain}), so the gain lies in the machine code"
                ),
                (true, false) => format!("only the toolchain differs ({toolchain})"),
                (false, _) => format!("it is built with {toolchain}"),
            });
        }
        reasons
    }

    /// How the work is divided, which is known where no counter is.
    fn division(&self) -> String {
        let sizes = longest(self.old).zip(longest(self.new)).zip(self.shape());
        let Some(((old, new), shape)) = sizes else {
            let schedule = self.new.describe_schedule();
            return format!(
                "the launch has the same shape, and its threads take other iterations ({schedule})"
            );
        };
        let effect = match (new.gangs.cmp(&old.gangs), threads(new).cmp(&threads(old))) {
            (Ordering::Less, _) => "there are fewer gangs to start",
            (_, Ordering::Greater) => "each thread has fewer iterations to run in turn",
            _ => "the same work is spread over more, smaller gangs",
        };
        format!("{effect}: {shape}")
    }
}
