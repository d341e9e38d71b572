//! Small questions about a report and its parts.

use crate::model::{
    BASELINE, Candidate, Cost, DeviceKind, Kernel, Report, Site, Toolchain, Variant, Verdict,
};

/// Starting CUDA varies by a good part of itself. What a start takes beyond this is the driver
/// compiling the program, which is steady.
const MOST_STARTUP_NOISE_NS: u64 = 300_000_000;

impl Report {
    /// Whether the times are the CPU's, and must be labelled so.
    pub fn is_host(&self) -> bool {
        self.run.device.kind == DeviceKind::Host
    }

    /// Whether a kernel or a site has a confirmed winner.
    pub fn has_patch(&self) -> bool {
        let kernels = self.kernels.iter().map(|kernel| kernel.verdict);
        kernels.chain(self.sites.iter().map(|site| site.verdict)).any(|it| it == Verdict::Faster)
    }

    /// The kernel's share of all kernel time in the program as written. The host has none.
    pub fn share(&self, kernel: &Kernel) -> Option<f64> {
        self.kernel_ns().map(|total| kernel.total_ns as f64 / total)
    }

    /// Whether two wall times of the program differ by less than starting CUDA varies.
    pub fn is_wall_noise(&self, old_ns: u64, new_ns: u64) -> bool {
        let startup_ns = self.program.as_ref().map_or(0, |program| program.startup_ns);
        old_ns.abs_diff(new_ns) < startup_ns.min(MOST_STARTUP_NOISE_NS)
    }

    pub(crate) fn kernel_ns(&self) -> Option<f64> {
        let listed: f64 = self.kernels.iter().map(|kernel| kernel.total_ns as f64).sum();
        let total = self.program.as_ref().map_or(0.0, |p| p.kernel_ns as f64).max(listed);
        (total > 0.0 && !self.is_host()).then_some(total)
    }
}

impl Kernel {
    /// A linear search; a [`Ledger`](crate::Ledger) has an index.
    pub fn variant(&self, id: &str) -> Option<&Variant> {
        self.variants.iter().chain([&self.baseline, &self.best]).find(|variant| variant.id == id)
    }

    /// The baseline's time over the best's.
    pub fn speedup(&self) -> Option<f64> {
        let after = self.best.time_ns.filter(|&time| time > 0)?;
        Some(self.baseline.time_ns? as f64 / after as f64)
    }
}

impl Variant {
    /// Local memory per thread, the most of any launch.
    pub fn local_bytes(&self) -> Option<u32> {
        self.launches.iter().map(|launch| launch.local_bytes).max()
    }

    /// The time of a variant that gave the right output.
    pub fn correct_time_ns(&self) -> Option<u64> {
        self.time_ns.filter(|_| self.outcome.is_correct())
    }
}

impl Site {
    pub fn candidate(&self, id: &str) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.id == id)
    }

    /// What `apply --variant` takes to put the site back as it was written.
    pub fn baseline_id(&self) -> String {
        format!("{}:{BASELINE}", self.id)
    }

    /// The candidate that is in the patch.
    pub fn winner(&self) -> Option<&Candidate> {
        self.candidate(self.best.as_ref()?)
    }
}

impl Candidate {
    /// That of its quickest run.
    pub fn cost(&self) -> Option<Cost> {
        self.costs.iter().copied().min_by_key(|cost| cost.span_ns)
    }
}

impl Cost {
    /// The time between kernels: launches, copies and host work.
    pub fn gaps_ns(&self) -> u64 {
        self.span_ns.saturating_sub(self.kernel_ns)
    }
}

impl crate::Program {
    /// As [`Cost::gaps_ns`].
    pub fn gaps_ns(&self) -> u64 {
        self.span_ns.saturating_sub(self.kernel_ns)
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            span_ns: sum.span_ns.saturating_add(cost.span_ns),
            kernel_ns: sum.kernel_ns.saturating_add(cost.kernel_ns),
            launches: sum.launches.saturating_add(cost.launches),
            copied_bytes: sum.copied_bytes.saturating_add(cost.copied_bytes),
        })
    }
}

impl Toolchain {
    /// Whether everything is as the project has it.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
