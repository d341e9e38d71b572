//! The builds that trade time for registers or occupancy, and so deserve tuning of their own.

use acctune_spaces::{BuildKey, Point};

use crate::strategy::Observation;

/// A trade that costs more than this many times the best time is of no use.
const WORST_TRADE: f64 = 3.0;

struct Member {
    key: BuildKey,
    time: f64,
    registers: u32,
    occupancy: f64,
}

impl Member {
    fn covers(&self, other: &Self) -> bool {
        self.time <= other.time
            && self.registers <= other.registers
            && self.occupancy >= other.occupancy
    }
}

/// The Pareto front of time, registers and occupancy.
#[derive(Default)]
pub(super) struct Front {
    /// Fastest first.
    members: Vec<Member>,
}

impl Front {
    pub fn record(&mut self, point: &Point, time: f64, observation: &Observation) {
        let new = Member {
            key: point.build_key(),
            time,
            registers: observation.registers.unwrap_or(u32::MAX),
            occupancy: observation.occupancy.unwrap_or(0.0),
        };
        if !self.members.iter().any(|member| member.covers(&new)) {
            self.members.retain(|member| !new.covers(member));
            self.members.insert(self.members.partition_point(|member| member.time < time), new);
        }
    }

    /// The keys of the members besides the fastest.
    pub fn trades(&self) -> Vec<BuildKey> {
        let Some((fastest, others)) = self.members.split_first() else { return Vec::new() };
        let useful = others.iter().filter(|member| member.time < WORST_TRADE * fastest.time);
        useful.map(|member| member.key.clone()).collect()
    }
}
