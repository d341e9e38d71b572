//! The sentences and tables that the terminal, Markdown and HTML forms of a report share.

use super::layout::Table;
use super::{counted, or_dash};
use crate::model::{
    BASELINE, Confirmation, Kernel, Method, Mode, Note, Outcome, Report, Status, Totals, Verdict,
};
use crate::{Gain, format_count, format_percent, format_speedup, format_time};

/// The device and the compiler.
pub(crate) fn headline(report: &Report) -> String {
    let device = &report.run.device;
    let name = match (report.is_host(), device.name.as_str()) {
        (true, "" | "host") => "Host".to_owned(),
        (true, name) => format!("Host ({name})"),
        (false, "") => "GPU".to_owned(),
        (false, name) => name.to_owned(),
    };
    let cuda = device.cuda.as_ref().map(|version| format!("CUDA {version}"));
    let compiler = Some(report.run.compiler.clone()).filter(|compiler| !compiler.is_empty());
    [Some(name), compiler, cuda].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// What a reader must know before trusting any number.
pub(crate) fn caveats(report: &Report) -> Vec<&'static str> {
    let host = "These are host times: the CPU's wall time for the whole program. They say nothing \
                about a GPU.";
    let status = match report.status {
        Status::Done => None,
        Status::Unfinished => Some("The run is unfinished: these are its results so far."),
        Status::Interrupted => Some("The run was interrupted: these are its results so far."),
        Status::Failed => Some("The run failed: these are its results until then."),
    };
    report.is_host().then_some(host).into_iter().chain(status).collect()
}

/// One row for each kernel: before, after and gain.
pub(crate) fn overview(report: &Report) -> Table {
    let (before, after, gain) = match (report.is_host(), report.run.mode) {
        (true, _) => (">Host before", ">Host after", ">Host gain"),
        (false, Mode::Profile) => (">Time", ">After", ">Gain"),
        (false, Mode::Tune) => (">Before", ">After", ">Gain"),
    };
    let mut table = Table::new(&["Kernel", ">Share", before, after, gain, "Verdict"]);
    let total = report.kernel_ns();
    for kernel in &report.kernels {
        let gain = winning_gain(kernel);
        table.push([
            kernel.name(),
            or_dash(total, |total| format_percent(kernel.total_ns as f64 / total)),
            or_dash(gain.map(|gain| gain.before_ns).or(kernel.baseline.time_ns), format_time),
            or_dash(gain, |gain| format_time(gain.after_ns)),
            or_dash(gain, Gain::describe),
            match kernel.verdict {
                Verdict::Searching => "unconfirmed".to_owned(),
                _ if kernel.revised.as_ref().is_some_and(|it| it.fused_into.is_some()) => {
                    "fused".to_owned()
                }
                verdict => verdict.describe().to_owned(),
            },
        ]);
    }
    table.without_empty_columns()
}

pub(crate) fn has_winner(kernel: &Kernel) -> bool {
    kernel.best.id != BASELINE && !kernel.best.id.is_empty()
}

fn winning_gain(kernel: &Kernel) -> Option<Gain> {
    Gain::expected(&kernel.baseline, &kernel.best).filter(|_| has_winner(kernel))
}

/// Such as `1.04 ms → 25.3 µs, 41.1× as fast`.
pub(crate) fn result(kernel: &Kernel, host: bool) -> String {
    let unit = if host { " host time" } else { "" };
    let verdict = match kernel.verdict {
        Verdict::Searching => "search unfinished",
        verdict => verdict.describe(),
    };
    match (kernel.baseline.time_ns, winning_gain(kernel)) {
        (_, Some(gain)) => {
            let doubt = if kernel.verdict == Verdict::Faster { "" } else { ", unconfirmed" };
            let (old, new) = (format_time(gain.before_ns), format_time(gain.after_ns));
            format!("{old} → {new}{unit}, {} as fast{doubt}", gain.describe())
        }
        (Some(time), _) => format!("{}{unit}, {verdict}", format_time(time)),
        (None, _) => verdict.to_owned(),
    }
}

/// What there is to say about one kernel, as (label, text).
pub(crate) fn facts(kernel: &Kernel) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if has_winner(kernel) {
        facts.push(("Schedule", kernel.best.describe()));
        facts.push(("Variant", kernel.best.id.clone()));
    }
    facts.push(("Why", kernel.reason.clone()));
    if let Some(difference) = kernel.best.difference.filter(|d| d.relative > 0.0) {
        let (relative, ulps) = (difference.relative, super::format_decimal(difference.ulps));
        let outcome = kernel.best.outcome.describe();
        facts.push(("Output", format!("{outcome}: off by at most {relative:.1e}, or {ulps} ULP")));
    }
    facts.push(("Tried", tried(kernel)));
    facts.retain(|(_, text)| !text.is_empty());
    facts
}

/// Such as `512 of 4,096 variants, by replay: 500 identical, 12 wrong`.
fn tried(kernel: &Kernel) -> String {
    let variants = || kernel.variants.iter().filter(|variant| variant.id != BASELINE);
    let count = variants().count() as u64;
    if count == 0 {
        return String::new();
    }
    let outcomes = Outcome::ALL.into_iter().filter_map(|outcome| {
        let count = variants().filter(|variant| variant.outcome == outcome).count() as u64;
        (count > 0).then(|| format!("{} {}", format_count(count), outcome.describe()))
    });
    let amount = match kernel.space_size {
        size if size <= count || size == u64::MAX => counted(count, "variant", "variants"),
        size => format!("{} of {} variants", format_count(count), format_count(size)),
    };
    let method = match kernel.method {
        Method::Profile => "",
        Method::Replay => ", by replay",
        Method::RunPerVariant => ", one run each",
    };
    format!("{amount}{method}: {}", outcomes.collect::<Vec<_>>().join(", "))
}

/// The whole program as written, with the patch alone, and with the toolchain settings too.
pub(crate) fn whole_program(report: &Report, confirmation: &Confirmation) -> Table {
    let host = report.is_host();
    let wall_gain = |old: u64, new: u64| match report.is_wall_noise(old, new) {
        true => "noise".to_owned(),
        false => format_speedup(old, new),
    };
    let (wall, gain) = if host { (">Host time", ">Host gain") } else { (">Wall time", ">Gain") };
    let mut table =
        Table::new(&["Whole program", ">Span", ">Gain", ">Kernels", ">Gain", wall, gain]);
    let before = confirmation.before;
    let mut add = |name: &str, totals: Totals, against: Option<Totals>| {
        let gain = |of: fn(Totals) -> Option<u64>| {
            let times = against.and_then(of).zip(of(totals));
            times.map(|(old, new)| format_speedup(old, new)).unwrap_or_default()
        };
        table.push([
            name.to_owned(),
            or_dash(totals.span_ns, format_time),
            gain(|it| it.span_ns),
            or_dash(totals.kernel_ns, format_time),
            gain(|it| it.kernel_ns),
            format_time(totals.wall_ns),
            against.map(|old| wall_gain(old.wall_ns, totals.wall_ns)).unwrap_or_default(),
        ]);
    };
    add("as written", before, None);
    add("with the patch", confirmation.after, Some(before));
    if let Some(totals) = confirmation.with_toolchain {
        add("and its toolchain", totals, Some(before));
    }
    table.without_empty_columns()
}

/// Names the patched kernels that the output does not depend on, unless that is all of them.
pub(super) fn blind_spots(report: &Report) -> Option<String> {
    let blind: Vec<_> = report.patched_kernels().filter(|it| report.is_blind_to(it)).collect();
    (!blind.is_empty() && !report.is_blind_to_patch()).then(|| {
        let blind = crate::select::list_kernels(blind);
        format!("The output does not depend on {blind}, so it proves nothing there.")
    })
}

/// How the patched program's output compares, and the toolchain settings that gain more.
pub(crate) fn confirmation_facts(report: &Report, confirmation: &Confirmation) -> Vec<String> {
    let compared = match confirmation.values_compared {
        0 => "it holds no numbers".to_owned(),
        count => counted(count, "number compared", "numbers compared"),
    };
    let mut facts = vec![match confirmation.outcome {
        outcome if outcome.is_correct() && report.is_blind_to_patch() => {
            "The program's output does not depend on the patched kernels, so it proves nothing about \
             them."
                .to_owned()
        }
        Outcome::Identical => format!("The patched program's output is identical ({compared})."),
        Outcome::WithinRounding => {
            format!("The patched program's output is the same within rounding ({compared}).")
        }
        failure => format!("The patched program failed its check: {}.", failure.describe()),
    }];
    facts.extend(blind_spots(report));
    facts
        .extend(confirmation.inputs.iter().map(|input| input.describe(report.is_blind_to_patch())));
    for choice in &confirmation.toolchains {
        let kernel = report.kernels.get(choice.kernel).map(Kernel::name).unwrap_or_default();
        let flags = match choice.flags.as_slice() {
            [] => String::new(),
            flags => format!(" ({})", flags.join(" ")),
        };
        facts.push(format!("{kernel} gains more with {}{flags}.", choice.toolchain.describe()));
    }
    facts
}

/// Errors first.
pub(crate) fn notes(report: &Report) -> Vec<String> {
    let mut notes: Vec<&Note> = report.notes.iter().collect();
    notes.sort_by_key(|note| note.severity);
    notes.into_iter().map(note).collect()
}

pub(super) fn note(note: &Note) -> String {
    let code = if note.code.is_empty() { String::new() } else { format!("[{}]", note.code) };
    format!("{}{code}: {}", note.severity.describe(), note.describe())
}

/// Where acctune's own time went; empty where that is not known.
pub(crate) fn own_time(report: &Report) -> String {
    let phases = report.phases.iter().filter(|phase| phase.time_ns > 0);
    let phases: Vec<String> =
        phases.map(|phase| format!("{} {}", phase.name, format_time(phase.time_ns))).collect();
    match report.elapsed_ns {
        0 => String::new(),
        elapsed if phases.is_empty() => format!("acctune took {}.", format_time(elapsed)),
        elapsed => format!("acctune took {}: {}.", format_time(elapsed), phases.join(", ")),
    }
}
