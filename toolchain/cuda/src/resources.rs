//! What a kernel uses, from the log of `ptxas`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// What a kernel's own code uses, per thread. Linking raises these to cover what it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub registers: u32,
    /// Of spill stores.
    pub spill_bytes: u32,
    pub stack_bytes: u32,
}

/// What `ptxas -v` says of each function.
pub(crate) fn read_log(log: &str) -> HashMap<&str, Resources> {
    let number_before = |line: &str, words: &str| -> Option<u32> {
        line.split_once(words)?.0.split_whitespace().next_back()?.parse().ok()
    };
    let mut functions: HashMap<&str, Resources> = HashMap::new();
    let (mut entry, mut described) = ("", "");
    for line in log.lines() {
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            entry = rest.split('\'').next().unwrap_or_default();
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            described = name.trim();
        } else if let Some(stack) = number_before(line, " bytes stack frame") {
            let function = functions.entry(described).or_default();
            function.stack_bytes = stack;
            function.spill_bytes = number_before(line, " bytes spill stores").unwrap_or(0);
        } else if line.contains(": Used ") {
            functions.entry(entry).or_default().registers =
                number_before(line, " registers").unwrap_or(0);
        }
    }
    functions
}
