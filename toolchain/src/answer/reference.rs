//! The baseline's answer, gathered from its streams and files.

use std::path::PathBuf;

use acctune_process::Status;

use super::rounding::Allowance;
use super::text::{Filter, Text};
use super::{
    Check, Difference, Digest, Judgement, Mismatch, Run, Spec, Unstable, Verdict, binary, suspect,
};

const OVERRULE: &str = "if that line is as it should be, match it with `ignore` under [answer] in acctune.toml, or give --check";

#[derive(Clone, Debug, PartialEq)]
enum Place {
    Stdout,
    Stderr,
    File(PathBuf),
}

impl Place {
    fn name(&self) -> String {
        match self {
            Self::Stdout => "stdout".into(),
            Self::Stderr => "stderr".into(),
            Self::File(path) => path.display().to_string(),
        }
    }

    fn of<'a>(&self, run: &'a Run) -> Result<&'a [u8], Mismatch> {
        match self {
            Self::Stdout => Ok(&run.stdout),
            Self::Stderr => Ok(&run.stderr),
            Self::File(path) => run.files.get(path).map(Vec::as_slice).ok_or_else(|| Mismatch {
                place: self.name(),
                expected: "a file".into(),
                found: "none".into(),
            }),
        }
    }
}

#[derive(Clone, Debug)]
enum Content {
    Text(Text),
    Binary(Vec<u8>),
}

#[derive(Clone, Debug)]
struct Part {
    place: Place,
    content: Content,
    /// Where a check command decides, a part that was not asked for only grades the difference.
    binding: bool,
}

/// The answer of the program as written.
#[derive(Clone, Debug)]
pub struct Reference {
    status: Status,
    parts: Vec<Part>,
    filter: Filter,
    allowance: Allowance,
    noise: Option<Difference>,
    has_tolerance: bool,
    has_check: bool,
    /// Something that the check command vouches for differs between the baseline's own runs.
    varies: bool,
    suspect: Option<String>,
    notes: Vec<String>,
}

impl Reference {
    /// Two runs are enough to tell most timers from results.
    ///
    /// # Panics
    ///
    /// If there are no runs.
    pub fn learn(runs: &[Run], spec: &Spec) -> Result<Self, Unstable> {
        let first = &runs[0];
        let mut reference = Self {
            status: first.status,
            parts: Vec::new(),
            filter: Filter::new(spec),
            allowance: Allowance::for_learning(spec),
            noise: None,
            has_tolerance: spec.tolerance.is_some(),
            has_check: spec.check.is_some(),
            varies: false,
            suspect: None,
            notes: Vec::new(),
        };
        for run in runs {
            reference.compare_status(run).map_err(Unstable)?;
        }
        let by_default = spec.check.is_none() || !spec.include.is_empty();
        if spec.stdout != Some(false) {
            reference.add(Place::Stdout, runs, spec.stdout.unwrap_or(by_default))?;
        }
        for (path, bytes) in &first.files {
            let place = Place::File(path.clone());
            let steady = !is_binary(bytes) && runs.iter().all(|run| place.of(run).is_ok());
            // Files that nobody named may carry a process id in their name or a date in their bytes.
            match reference.add(place, runs, by_default || spec.files.is_some()) {
                Err(_) if spec.files.is_none() && !steady => reference.notes.push(format!(
                    "{} changes from run to run, so it is not compared",
                    path.display()
                )),
                other => other?,
            }
        }
        if spec.stderr == Some(true) {
            reference.add(Place::Stderr, runs, true)?;
        } else if spec.stderr.is_none() && by_default {
            let (elsewhere, noise) = (reference.values(), reference.noise);
            // Launchers and runtimes chatter there, which says nothing against the program.
            let _ = reference.add(Place::Stderr, runs, true);
            let says_little =
                |part: &mut Part| part.place == Place::Stderr && part.values() <= elsewhere;
            if reference.parts.pop_if(says_little).is_some() {
                reference.noise = noise;
            }
        }
        let noise = reference.noise.map_or(0.0, |noise| noise.relative);
        reference.allowance = reference.allowance.with_noise(noise);
        reference.suspect = runs.iter().find_map(|run| reference.suspicion(run));
        reference.note_gaps(first, spec);
        Ok(reference)
    }

    fn add(&mut self, place: Place, runs: &[Run], binding: bool) -> Result<(), Unstable> {
        match self.learn_content(&place, runs) {
            Ok((content, noise)) => {
                self.noise = self.noise.into_iter().chain(noise).reduce(Difference::max);
                self.parts.push(Part { place, content, binding });
                Ok(())
            }
            Err(mismatch) if binding => Err(Unstable(mismatch)),
            Err(_) => {
                self.varies = true;
                Ok(())
            }
        }
    }

    fn learn_content(
        &self,
        place: &Place,
        runs: &[Run],
    ) -> Result<(Content, Option<Difference>), Mismatch> {
        let outputs = runs.iter().map(|run| Ok((place.of(run)?, run.wall)));
        let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
        let first = outputs[0].0;
        if !is_binary(first) {
            let (text, noise) =
                Text::learn(&place.name(), &outputs, &self.filter, &self.allowance)?;
            return Ok((Content::Text(text), noise));
        }
        let mut noise = None;
        for (other, _) in &outputs[1..] {
            let difference = binary::compare(&place.name(), first, other, Some(&self.allowance))?;
            noise = noise.into_iter().chain(difference).reduce(Difference::max);
        }
        Ok((Content::Binary(first.into()), noise))
    }

    fn suspicion(&self, run: &Run) -> Option<String> {
        if let Some(Check::Failed(why)) = &run.check {
            return Some(format!("the check command {why}"));
        }
        let files = run.files.values().filter(|bytes| !is_binary(bytes));
        let mut outputs = [&run.stdout, &run.stderr].into_iter().chain(files);
        let failed = outputs.find_map(|bytes| suspect::failed_test(bytes, &self.filter));
        let nan = self.parts.iter().find_map(|part| match &part.content {
            Content::Text(text) => suspect::nan(text),
            Content::Binary(_) => None,
        });
        if !run.status.success() {
            Some(format!("the program {}", run.status))
        } else if self.has_check {
            None
        } else if let Some(line) = failed {
            Some(format!("the program says that its own test failed: `{line}` ({OVERRULE})"))
        } else {
            nan.map(|line| format!("the program prints NaN: `{line}` ({OVERRULE})"))
        }
    }

    fn note_gaps(&mut self, run: &Run, spec: &Spec) {
        if self.has_check {
            return;
        }
        for path in &run.unread_files {
            let path = path.display();
            self.notes.push(format!("{path} is too large to compare; give a `check` command"));
        }
        if run.truncated {
            self.notes.push("the output is so long that only its ends are compared".into());
        }
        if spec.files.as_ref().is_some_and(|files| !files.is_empty()) && run.files.is_empty() {
            self.notes.push("the program wrote no file that `files` under [answer] names".into());
        }
        if self.values() == 0 {
            self.notes.push(
                "the program's output holds no number to compare, so a wrong answer may not show \
                 in it; print a checksum of the result, or give --check"
                    .into(),
            );
        }
    }

    /// Why the program as written seems to be wrong: it failed, says so, or prints NaN.
    pub fn suspect(&self) -> Option<&str> {
        self.suspect.as_deref()
    }

    /// What the comparison cannot see.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// How far the baseline's runs differ from each other, if they do.
    pub fn noise(&self) -> Option<Difference> {
        self.noise
    }

    /// How many numbers a judgement compares. A binary file counts one for every 8 bytes.
    pub fn values(&self) -> u64 {
        self.parts.iter().filter(|part| part.binding).map(Part::values).sum()
    }

    pub fn digest(&self) -> Digest {
        // Whether stderr counts may change with a launcher's chatter.
        let parts = || self.parts.iter().filter(|part| part.binding && part.place != Place::Stderr);
        let texts = parts().filter_map(|part| match &part.content {
            Content::Text(text) => Some(text),
            Content::Binary(_) => None,
        });
        let binaries = parts().filter_map(|part| match &part.content {
            Content::Binary(bytes) if self.noise.is_none() => Some(&bytes[..]),
            _ => None,
        });
        Digest::new(texts, &binaries.collect::<Vec<_>>())
    }

    fn compare_status(&self, run: &Run) -> Result<(), Mismatch> {
        if run.status == self.status {
            return Ok(());
        }
        let (expected, found) = (self.status.to_string(), run.status.to_string());
        Err(Mismatch { place: "the program's end".into(), expected, found })
    }

    /// `reorders` says that the variant may round differently. Without it, only a baseline that
    /// differs from itself, or the user's tolerance, excuses a difference.
    pub fn judge(&self, run: &Run, reorders: bool) -> Judgement {
        let verdict = match self.difference(run, reorders) {
            Ok(None) => Verdict::Identical,
            Ok(Some(difference)) => Verdict::WithinRounding(difference),
            Err(mismatch) => Verdict::Wrong(mismatch),
        };
        Judgement { verdict, values_compared: self.values() }
    }

    fn difference(&self, run: &Run, reorders: bool) -> Result<Option<Difference>, Mismatch> {
        self.compare_status(run)?;
        if self.has_check && run.check != Some(Check::Passed) {
            let found = match &run.check {
                Some(Check::Failed(why)) => why.clone(),
                _ => "was not run".into(),
            };
            let expected = Status::Exited(0).to_string();
            return Err(Mismatch { place: "the check command".into(), expected, found });
        }
        let lenient = reorders || self.noise.is_some() || self.has_tolerance || self.has_check;
        let allowance = lenient.then_some(&self.allowance);
        let mut largest = self.varies.then(Difference::default);
        for Part { place, content, binding } in &self.parts {
            let difference = place.of(run).and_then(|bytes| match content {
                Content::Text(text) => text.compare(bytes, &self.filter, allowance),
                Content::Binary(ours) => binary::compare(&place.name(), ours, bytes, allowance),
            });
            let difference = if *binding {
                difference?
            } else {
                difference.unwrap_or(Some(Difference::default()))
            };
            largest = largest.into_iter().chain(difference).reduce(Difference::max);
        }
        // A self-test may report on stderr alone, and still exit with status 0.
        if let Some(found) = suspect::failed_test(&run.stderr, &self.filter)
            && self.suspect.is_none()
            && !self.has_check
        {
            return Err(Mismatch { place: "stderr".into(), expected: "no failure".into(), found });
        }
        Ok(largest)
    }
}

impl Part {
    fn values(&self) -> u64 {
        match &self.content {
            Content::Text(text) => text.values().count() as u64,
            Content::Binary(bytes) => bytes.len().div_ceil(8) as u64,
        }
    }
}

/// Fortran programs print the odd NUL from a string that they never filled.
fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(1 << 16)];
    let is_odd = |byte: u8| byte < 0x1b && !byte.is_ascii_whitespace() || byte >= 0xf8;
    start.iter().filter(|&&byte| is_odd(byte)).count() * 50 > start.len()
}
