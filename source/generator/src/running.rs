//! Runs the versions of a batch in as few processes as can be, and blames each crash on its cause.

use std::sync::{Condvar, Mutex};

use acctune_process::Command;
use anyhow::bail;

use crate::apart;
use crate::batch::{Batch, Builder, DEADLINE, Outcome, Version, first_complaint};
use crate::program::Language;

/// How many more processes may use the GPU. Each loads its kernels on one core, so several help,
/// but more than three slow one another down.
static GPU_PLACES: Mutex<usize> = Mutex::new(3);
static GPU_PLACE_FREED: Condvar = Condvar::new();

#[derive(Clone, Copy, PartialEq)]
enum Device {
    Host,
    /// The GPU, or its stand-in.
    Target,
}

/// Each version's digests on the builder's target.
pub fn outcomes(
    builder: &Builder,
    language: Language,
    versions: &[Version],
) -> anyhow::Result<Vec<Outcome>> {
    let batch = Batch::new(builder, language, versions)?;
    let mut outcomes = vec![None; versions.len()];
    let built = batch.build_those_that_compile(&mut outcomes)?;
    let (references, mut others): (Vec<_>, Vec<_>) =
        built.into_iter().partition(|&id| versions[id].is_reference);
    let on = |device| Runner { batch: &batch, device };
    on(Device::Host).run_all(&references, &mut outcomes)?;
    let reference = |id: usize| versions[..id].iter().rposition(|own| own.is_reference);
    others.retain(|&id| reference(id).is_some_and(|own| matches!(outcomes[own], Some(Ok(_)))));
    on(Device::Host).run_all(&others, &mut outcomes)?;
    if builder.on_device {
        // Only what has ended on the host goes to the GPU, and the host's digests do not count.
        others.retain(|&id| outcomes[id].take_if(|own| own.is_ok()).is_some());
        // With the programs as written first, no variant can be the cause where one of them crashes.
        others.sort_by_key(|&id| !is_original(versions, id));
        on(Device::Target).run_all(&others, &mut outcomes)?;
    }
    Ok(outcomes.into_iter().map(|own| own.unwrap_or(Err("it did not run".into()))).collect())
}

/// A program as written follows its reference.
fn is_original(versions: &[Version], id: usize) -> bool {
    id > 0 && versions[id - 1].is_reference
}

struct Runner<'r> {
    batch: &'r Batch<'r>,
    device: Device,
}

/// What one process did.
struct Process {
    /// The device took the program's kernels.
    loaded: bool,
    /// Of the versions that ran to their end.
    digests: Vec<String>,
    ending: String,
}

impl Runner<'_> {
    /// The variants of a program that crashes itself are left out.
    fn run_all(&self, ids: &[usize], outcomes: &mut [Option<Outcome>]) -> anyhow::Result<()> {
        let (versions, mut ids) = (self.batch.versions, ids.to_vec());
        while !ids.is_empty() && !acctune_process::interrupted() {
            let process = self.run(&ids)?;
            if !process.loaded {
                return self.run_in_halves(&ids, &process.ending, outcomes);
            }
            let ended: Vec<_> = ids.drain(..process.digests.len().min(ids.len())).collect();
            for (&id, digests) in ended.iter().zip(process.digests) {
                outcomes[id] = Some(Ok(digests));
            }
            let Some(&stopped) = ids.first() else { break };
            let is_variant = |&id: &usize| !versions[id].is_reference && !is_original(versions, id);
            if ended.iter().chain([&stopped]).any(is_variant)
                && let Some(culprit) = self.culprit(&ended, stopped)?
            {
                let what = format!("it makes the next program fail: that {}", process.ending);
                outcomes[culprit] = Some(Err(what));
                continue;
            }
            outcomes[stopped] = Some(Err(format!("it {}", process.ending)));
            let own = versions[stopped..].iter().take_while(|own| !own.is_reference).count();
            let lost = if is_original(versions, stopped) { own.max(1) } else { 1 };
            ids.retain(|id| !(stopped..stopped + lost).contains(id));
        }
        Ok(())
    }

    /// The earlier version that makes `stopped` fail, unless it fails by itself or only at times.
    fn culprit(&self, earlier: &[usize], stopped: usize) -> anyhow::Result<Option<usize>> {
        let fails_after = |before: &[usize]| {
            let process = self.run(&[before, &[stopped]].concat())?;
            anyhow::Ok(process.digests.len() == before.len())
        };
        if earlier.is_empty() || fails_after(&[])? {
            return Ok(None);
        }
        let mut suspects = earlier;
        while suspects.len() > 1 {
            let (first, second) = suspects.split_at(suspects.len() / 2);
            suspects = if fails_after(second)? { second } else { first };
        }
        Ok(fails_after(suspects)?.then_some(suspects[0]))
    }

    /// One kernel that the device refuses keeps the whole program from starting.
    fn run_in_halves(
        &self,
        ids: &[usize],
        ending: &str,
        outcomes: &mut [Option<Outcome>],
    ) -> anyhow::Result<()> {
        self.batch.rebuild(&[])?;
        if !self.run(&[])?.loaded {
            bail!("even a program without kernels cannot start on the device: it {ending}");
        }
        let (first, second) = ids.split_at(ids.len() / 2);
        for half in [first, second].into_iter().filter(|half| !half.is_empty()) {
            self.batch.rebuild(half)?;
            match half {
                [id] if !self.run(half)?.loaded => {
                    outcomes[*id] = Some(Err(format!("it cannot be loaded: it {ending}")));
                }
                _ => self.run_all(half, outcomes)?,
            }
        }
        Ok(())
    }

    fn run(&self, ids: &[usize]) -> anyhow::Result<Process> {
        let Batch { builder, versions, .. } = self.batch;
        let shuffles = !builder.on_device;
        let argument = |&id: &usize| match versions[id].huge.as_ref().filter(|_| shuffles) {
            Some(huge) => format!("{id}:{huge}"),
            None => id.to_string(),
        };
        // All batches share the driver's object file, so their processes take turns by its lock.
        let command = Command::new(self.batch.program_with(ids)?).arg(&builder.driver);
        let command = command.arg(if shuffles { "3" } else { "1" }).args(ids.iter().map(argument));
        let command = command.env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0").deadline(DEADLINE);
        let finished = match (self.device, &builder.stand_in) {
            (Device::Host, _) => {
                // Without the second setting, GCC's runtime starts CUDA even to run on the host.
                let command =
                    command.env("ACC_DEVICE_TYPE", "host").env("OMP_TARGET_OFFLOAD", "disabled");
                builder.costs.of("running on the host", || command.run())?
            }
            (Device::Target, Some(folder)) => {
                let command = apart::on_it(command, folder);
                builder.costs.of("running apart from the host", || command.run())?
            }
            (Device::Target, None) => {
                let command = command.env("ACC_DEVICE_TYPE", "nvidia");
                with_a_gpu_place(|| builder.costs.of("running on the GPU", || command.run()))?
            }
        };
        let printed = finished.stdout_text();
        let mut lines = printed.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        Ok(Process {
            loaded: lines.next() == Some("ready\n"),
            digests: lines.map(|line| line.trim_end().to_owned()).collect(),
            ending: format!("{}: {}", finished.status, first_complaint(&finished)),
        })
    }
}

fn with_a_gpu_place<T>(work: impl FnOnce() -> T) -> T {
    let lock = || GPU_PLACES.lock().expect("no thread has panicked");
    *GPU_PLACE_FREED.wait_while(lock(), |free| *free == 0).expect("no thread has panicked") -= 1;
    let result = work();
    *lock() += 1;
    GPU_PLACE_FREED.notify_one();
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::Target;

    /// Which of these bodies fail, and how, after a reference and an original that do nothing.
    fn failures(bodies: &[&str]) -> Vec<(usize, String)> {
        let version = |(place, body): (usize, &&str)| Version {
            text: format!("#include <stdlib.h>\nvoid run_q(void) {{ {body} }}\n"),
            is_reference: place == 0,
            huge: None,
        };
        let versions: Vec<_> = ["", ""].iter().chain(bodies).enumerate().map(version).collect();
        let folder = tempfile::tempdir().unwrap();
        let builder = Builder::new(Target::Host, folder.path()).unwrap();
        let outcomes = outcomes(&builder, Language::C, &versions).unwrap();
        assert!(outcomes[..2].iter().all(Result::is_ok), "{outcomes:?}");
        let failure = |(place, outcome): (usize, &Outcome)| Some((place, outcome.clone().err()?));
        outcomes[2..].iter().enumerate().filter_map(failure).collect()
    }

    #[test]
    fn a_crash_costs_only_its_own_variant() {
        let found = failures(&["", "exit(3);", "", "for (;;);", ""]);
        assert_eq!(found.iter().map(|(place, _)| *place).collect::<Vec<_>>(), [1, 3]);
        assert!(found[0].1.contains("status 3"), "{found:?}");
    }

    #[test]
    fn undefined_behaviour_and_stray_accesses_are_crashes() {
        let overflow = "volatile int most = 2147483647; most += 1;";
        let found = failures(&[overflow, "int *p = malloc(4); p[1] = 0;"]);
        assert!(found[0].1.contains("SIGILL") && found[1].1.contains("overflow"), "{found:?}");
    }

    #[test]
    fn what_one_variant_leaves_behind_is_not_blamed_on_a_later_one() {
        let (leaves, meets) = (r#"setenv("LEFT", "", 1);"#, r#"if (getenv("LEFT")) exit(3);"#);
        let found = failures(&["", leaves, "", "", meets, ""]);
        assert!(matches!(&found[..], [(1, what)] if what.contains("makes the next")), "{found:?}");
    }

    #[test]
    fn a_variant_that_keeps_the_program_from_starting_is_found() {
        let early = "} __attribute__((constructor)) void early_q(void) { exit(3);";
        let found = failures(&["", early, ""]);
        assert!(matches!(&found[..], [(1, what)] if what.contains("be loaded")), "{found:?}");
    }
}
