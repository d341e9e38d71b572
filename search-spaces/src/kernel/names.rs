//! A schedule as named values and as an id, both of which outlive a run.

use std::collections::BTreeMap;

use acctune_loops::{Gangs, PartSchedule, Schedule, Sizes, Steps};
use acctune_results::Value;

use super::KernelSpace;
use crate::spec::values::GangValue;

/// Digits and letters that are not mistaken for one another.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Characters of an id that come from the hash: 40 bits, among schedules with the same sizes.
const HASHED: usize = 8;

fn key(name: &str, part: usize) -> String {
    if part == 0 { name.to_owned() } else { format!("{name}_{}", part + 1) }
}

impl KernelSpace {
    /// The schedule as a report holds it. Levels that a placement does not use are left out.
    pub fn parameters(&self, schedule: &Schedule) -> BTreeMap<String, Value> {
        let structure = &self.structures[schedule.structure];
        let word = |text: &str| Value::Word(text.to_owned());
        let number = |count: u32| Value::Number(count.into());
        let mut values = BTreeMap::from([("structure".to_owned(), word(&structure.name))]);
        for (part, PartSchedule { placement, sizes }) in schedule.parts.iter().enumerate() {
            let placement = &structure.parts[part].placements[*placement];
            let gangs = match sizes.gangs {
                Gangs::Auto => placement.gang.as_ref().map(|_| word("auto")),
                Gangs::Fixed(count) => Some(number(count)),
                Gangs::PerTrip(1) => Some(word("trip")),
                Gangs::PerTrip(each) => Some(Value::Word(format!("trip/{each}"))),
            };
            let named = [
                ("placement", Some(word(&placement.name))),
                ("num_gangs", gangs),
                ("num_workers", sizes.workers.map(number)),
                ("vector_length", sizes.vector.map(number)),
            ];
            values.extend(
                named.into_iter().filter_map(|(name, value)| Some((key(name, part), value?))),
            );
        }
        values
    }

    /// What the schedule does to the region, as a report holds it.
    pub fn steps(&self, schedule: &Schedule) -> Steps {
        self.structures[schedule.structure].steps_of(schedule)
    }

    /// The inverse of [`Self::parameters`]. `None` if the region has no such structure or placement.
    pub fn schedule_named(&self, values: &BTreeMap<String, Value>) -> Option<Schedule> {
        let is = |key: &str, name: &str| matches!(values.get(key), Some(Value::Word(word)) if word == name);
        let count = |key: &str| match values.get(key) {
            None => Some(None),
            Some(Value::Number(count)) => {
                u32::try_from(*count).ok().filter(|&count| count > 0).map(Some)
            }
            Some(Value::Word(_)) => None,
        };
        let structure =
            self.structures.iter().position(|structure| is("structure", &structure.name))?;
        let parts = (self.structures[structure].parts.iter().enumerate())
            .map(|(index, part)| {
                let placement = (part.placements.iter())
                    .position(|placement| is(&key("placement", index), &placement.name))?;
                let gangs = match values.get(&key("num_gangs", index)) {
                    Some(Value::Word(word)) => match GangValue::parse(word)? {
                        GangValue::Plain(gangs) => gangs,
                        GangValue::PerMultiprocessor(_) => return None,
                    },
                    _ => count(&key("num_gangs", index))?.map_or(Gangs::Auto, Gangs::Fixed),
                };
                let workers = count(&key("num_workers", index))?;
                let vector = count(&key("vector_length", index))?;
                Some(PartSchedule { placement, sizes: Sizes { gangs, workers, vector } })
            })
            .collect::<Option<_>>()?;
        Some(Schedule { structure, parts })
    }

    /// Such as `g264w4v128-5k0d3xqa`: the first part's sizes, then a hash of all the named values.
    pub fn variant_id(&self, schedule: &Schedule) -> String {
        let mut hasher = blake3::Hasher::new();
        for (name, value) in self.parameters(schedule) {
            let line = match value {
                Value::Number(number) => format!("{name}={number}\n"),
                Value::Word(word) => format!("{name}={word}\n"),
            };
            hasher.update(line.as_bytes());
        }
        let sizes = schedule.parts.first().map(|part| part.sizes).unwrap_or_default();
        let gangs = match sizes.gangs {
            Gangs::Auto => None,
            Gangs::Fixed(count) => Some(('g', count)),
            Gangs::PerTrip(each) => Some(('t', each)),
        };
        let mut id: String = [gangs, Some('w').zip(sizes.workers), Some('v').zip(sizes.vector)]
            .into_iter()
            .flatten()
            .map(|(letter, count)| format!("{letter}{count}"))
            .collect();
        id.push_str(if id.is_empty() { "auto-" } else { "-" });
        let hash = hasher.finalize();
        id.extend(
            hash.as_bytes()[..HASHED]
                .iter()
                .map(|&byte| char::from(ALPHABET[usize::from(byte % 32)])),
        );
        id
    }
}
