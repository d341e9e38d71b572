//! Telling a timer from a result by the words around it.
//!
//! Calling a result a timer would let a wrong answer through, so words alone condemn a number only
//! where they are plain. Other numbers are excused once they are seen to vary.

use std::sync::LazyLock;

use regex::Regex;

use super::line::Split;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Result,
    /// A result that is the difference of near-equal numbers, and so may be all rounding.
    Residual,
    /// Has no label, or one such as `GPU`: a timer if it varies and fits in the run's time.
    Unnamed,
    /// Near a word for time: a timer if it varies.
    MaybeTimer,
    /// Labelled `time`, or in a table of times: a timer unless many digits repeat exactly.
    LikelyTimer,
    Timer,
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?x){text}")).unwrap()
}

const RATE: &str =
    r"(?:[a-z]+\ ?(?:/|\ per)\ ?(?:s|sec|second)|[kmgtp]?flops?|[kmg]?(?:lups|ups|bps|ops)|fps)";

/// Matches at the start of the text after a number. Metres per second are no rate of work.
static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(?:milli|micro|nano|[mµun])?(?:s|secs?|seconds?)|minutes|cycles|ticks";
    pattern(&format!(r"(?i)^\s*[(\[]?(?:{RATE}|{time})(?:[)\]\s,;./]|$)"))
});
static PHYSICAL_UNIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?:[ck]?m|kg|rad|m[23])\ ?/\ ?s\b"));
static TIMER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"\b(?:elapsed|wall(?:\ ?(?:time|clock))|clock|(?:run|cpu|gpu|exec)\ ?time|took|timers?|timings?
          |(?:execution|kernel|compute|total|average|avg)\ time|time\ (?:per|taken|spent)|duration|latency
          |bandwidth|throughput|speed\ ?-?up|performance|overhead|grind|(?:milli|micro|nano)?seconds
          |[mun]?secs?|{RATE})\b|[(\[][mµun]?s[)\]]"
    ))
});
static TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\btime\b"));
static MODEL_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\btime\ ?-?steps?\b|\b(?:at|simulat\w+|model|physical|final|end)\ time\b")
});
static NEAR_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"time|\b(?:rate|speed|efficiency|eta|wall|rss|(?:free|peak|used)\ memory|memory)\b")
});
static RESIDUAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"err(?:or)?s?\b|resid|diff(?:erence)?s?\b|\b(?:res|delta|d|drift|within|deviation|change|rms|eps
          |div(?:ergence)?|imbalance|discrepancy|l2|linf)\b|norm\b|\|\|",
    )
});
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"sum\b|\b(?:results?|answer|value|energy|mass|volume|pressure|temperature|density|velocity
          |loss|accuracy|hash|solution|amplitude|integral|flux)\b",
    )
});
/// Words that say nothing of what a column or a number holds.
static NEUTRAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:function|name|kernels?|routine|section|phase|region|min|max|avg|average|mean|median|std
          |dev|total|percent(?:age)?|calls|count|profiler?|output|summary|report|best|rate|of|in|per
          |time|cpu|gpu|host|device|serial|parallel|openacc|self|size|bytes)\b",
    )
});
static DEVICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\W*(?:(?:cpu|gpu|host|device|serial|parallel|openacc|kernel)\W*)*$")
});

/// In lower case, with `kernel_time` and `kernelTime` as two words.
fn words(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        if c == 'T' && previous.is_lowercase() {
            result.push(' ');
        }
        let c = if c == '_' || c.is_whitespace() { ' ' } else { c };
        if c != ' ' || previous != ' ' {
            result.extend(c.to_lowercase());
        }
        previous = c;
    }
    result
}

fn has_letters(text: &str) -> bool {
    text.chars().any(char::is_alphabetic)
}

/// The length of the unit of time or rate that `text` starts with.
pub(super) fn unit_length(text: &str) -> Option<usize> {
    let unit = UNIT.find(text).filter(|unit| !PHYSICAL_UNIT.is_match(unit.as_str()))?;
    // In `1.5 s = 2`, `s` is a variable.
    (!text[unit.end()..].trim_start().starts_with('=')).then_some(unit.end())
}

/// The word nearest to the number decides, as in `time-averaged error` and `checksum time`.
fn of_label(label: &str) -> Role {
    let label = PHYSICAL_UNIT.replace_all(label, "");
    let last = |pattern: &Regex| pattern.find_iter(&label).last().map(|found| found.end());
    let result = last(&RESULT).max(last(&RESIDUAL));
    if MODEL_TIME.is_match(&label) && last(&MODEL_TIME) >= result.max(last(&TIMER)) {
        Role::MaybeTimer
    } else if last(&TIMER) > result {
        Role::Timer
    } else if last(&TIME) > result {
        Role::LikelyTimer
    } else if RESIDUAL.is_match(&label) {
        Role::Residual
    } else if result.is_some() {
        Role::Result
    } else if NEAR_TIME.is_match(&label) {
        Role::MaybeTimer
    } else if DEVICE.is_match(&label) {
        Role::Unnamed
    } else {
        Role::Result
    }
}

/// A line of words, and the rows under it so far.
struct Table {
    columns: Vec<Role>,
    /// The role of a number that cannot be tied to a column.
    whole: Option<Role>,
    /// How many numbers each row has.
    width: Option<usize>,
}

impl Table {
    fn under(header: &str) -> Self {
        let header = words(header);
        let cells = header.split([' ', ',', ';']).filter(|cell| has_letters(cell));
        let mut columns: Vec<String> = Vec::new();
        for cell in cells {
            match columns.last_mut().filter(|_| cell.starts_with(['(', '['])) {
                Some(last) => last.push_str(cell),
                None => columns.push(cell.into()),
            }
        }
        let timed = TIMER.is_match(&header) || TIME.is_match(&header) || header.contains("profil");
        let other_words = NEUTRAL.replace_all(&TIMER.replace_all(&header, ""), "").into_owned();
        let whole = match of_label(&header) {
            _ if timed && !has_letters(&other_words.replace("results", "")) => {
                Some(Role::LikelyTimer)
            }
            Role::Residual => Some(Role::Residual),
            _ if timed && !RESULT.is_match(&header) => Some(Role::MaybeTimer),
            _ => None,
        };
        Self {
            columns: columns.iter().map(|column| of_label(column)).collect(),
            whole,
            width: None,
        }
    }

    fn role(&self, column: usize, of: usize) -> Option<Role> {
        match self.columns.get(column).filter(|_| of == self.columns.len()) {
            _ if self.whole == Some(Role::LikelyTimer) => self.whole,
            Some(Role::Unnamed) => Some(Role::Result),
            Some(&role) => Some(role),
            None => self.whole,
        }
    }
}

/// Reads lines in order, remembering the header of the table that they are in.
#[derive(Default)]
pub(super) struct Reader {
    table: Option<Table>,
}

impl Reader {
    pub fn roles(&mut self, line: &str, split: &Split) -> Vec<Role> {
        if split.fields.iter().all(|field| field.number.overflowed) {
            if has_letters(line) {
                self.table = Some(Table::under(line));
            } else if line.trim().is_empty() {
                self.table.take_if(|table| table.width.is_some());
            }
        } else {
            let width = split.fields.len();
            self.table.take_if(|table| *table.width.get_or_insert(width) != width);
        }
        let mut roles: Vec<Role> = Vec::with_capacity(split.fields.len());
        // In `time for 100 steps: 0.5`, the label is not that of the count.
        let mut waiting = None;
        for (index, field) in split.fields.iter().enumerate() {
            let after = split.after(index);
            let unit_before = if index > 0 { unit_length(field.before) } else { None };
            let before = &field.before[unit_before.unwrap_or(0)..];
            let label = if has_letters(before) { words(before) } else { String::new() };
            let own = if label.is_empty() { Role::Unnamed } else { of_label(&label) };
            let names_result = || RESULT.is_match(&label) || RESIDUAL.is_match(&label);
            let is_timer = matches!(own, Role::Timer | Role::LikelyTimer);
            let in_table = self.table.as_ref().and_then(|t| t.role(field.column, split.columns));
            let role = if has_letters(after) && unit_length(after).is_some() {
                waiting = None;
                if own == Role::MaybeTimer && MODEL_TIME.is_match(&label) {
                    own
                } else {
                    Role::Timer
                }
            } else if is_timer && is_count(&label, field.number.integer, after) {
                waiting = Some(own);
                Role::MaybeTimer
            } else if is_timer || !label.is_empty() && names_result() {
                waiting = None;
                own
            } else if let Some(role) = waiting.take_if(|_| field.number.integer.is_none()) {
                role
            } else if let Some(role) = in_table {
                role
            } else {
                follow(roles.last().copied(), own, label.is_empty(), before, after)
            };
            roles.push(role);
        }
        roles
    }
}

fn is_count(label: &str, integer: Option<i128>, after: &str) -> bool {
    let label = label.trim_end();
    let ends_in_time = label.ends_with("time") || !label.ends_with(char::is_alphabetic);
    integer.is_some() && !ends_in_time && (has_letters(after) || after.contains([':', '=']))
}

/// The role of a number whose own label says little, from that of the number before it.
fn follow(previous: Option<Role>, own: Role, bare: bool, before: &str, after: &str) -> Role {
    match previous {
        // A time's share of the whole, or its spread.
        Some(timer @ (Role::Timer | Role::LikelyTimer))
            if bare && (after.trim_start().starts_with('%') || before.contains(['±', '/'])) =>
        {
            timer
        }
        Some(Role::Timer | Role::LikelyTimer | Role::MaybeTimer)
            if !has_letters(&NEUTRAL.replace_all(&words(before), "")) && !before.contains('=') =>
        {
            Role::MaybeTimer
        }
        Some(Role::Residual) if bare => Role::Residual,
        Some(_) if bare => Role::Result,
        _ => own,
    }
}
