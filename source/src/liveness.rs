//! Whether a local variable's value may still be read after some point of its function.
//!
//! One pass over the function pairs each read with the last write that must precede it. A value
//! that exists at a point can reach only those later reads whose write lies before the point.

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};

use crate::clauses::RawDirective;
use crate::limits;
use crate::text::{Token, Tokens};

#[derive(Default)]
struct OpenBlock {
    opened: usize,
    repeats: bool,
    /// The writes made directly in this block, each with the write that it hides.
    undo: Vec<(CompactString, Option<usize>)>,
    /// The names that every earlier arm of this branch writes.
    in_every_arm: Option<HashSet<CompactString>>,
}

/// A moment in the pass, with the starts of the loops around it.
#[derive(Clone, Default)]
pub struct Point {
    time: usize,
    loops: Vec<usize>,
}

#[derive(Default)]
pub struct Liveness {
    time: usize,
    blocks: Vec<OpenBlock>,
    loops: Vec<usize>,
    written: HashMap<CompactString, usize>,
    /// The time of each read, and of the write that it sees; 0 for none.
    reads: HashMap<CompactString, Vec<(usize, usize)>>,
    /// The time of the last label, where control may arrive from anywhere.
    label: usize,
    jumps: bool,
    /// Names that a directive makes private in the block that opens next.
    private: Vec<CompactString>,
}

impl Liveness {
    fn tick(&mut self) -> usize {
        self.time += 1;
        self.time
    }

    pub fn read(&mut self, tokens: &[Token]) {
        let time = self.tick();
        for (_, token) in tokens.roots() {
            let write = self.written.get(&token.text).copied().filter(|&write| write > self.label);
            self.reads.entry(token.text.clone()).or_default().push((time, write.unwrap_or(0)));
        }
    }

    /// The whole variable gets a new value.
    pub fn write(&mut self, name: &str) {
        let time = self.tick();
        let hidden = self.written.insert(name.into(), time);
        if let Some(block) = self.blocks.last_mut() {
            block.undo.push((name.into(), hidden));
        }
    }

    pub fn directive(&mut self, raw: &RawDirective) {
        if raw.directive.is_end {
            self.private.clear();
        }
        for (clause, tokens) in raw.clause_tokens() {
            match clause.name.as_str() {
                "private" => {
                    self.private.extend(clause.variables.iter().map(|v| v.name.as_str().into()))
                }
                "create" | "present" | "delete" => {
                    tokens
                        .split_outside(",")
                        .into_iter()
                        .for_each(|entry| self.read(entry.from(1)));
                }
                _ => self.read(tokens),
            }
        }
    }

    /// Enters code that may not run, or that repeats.
    pub fn open(&mut self, repeats: bool) {
        let opened = self.tick();
        self.loops.extend(repeats.then_some(opened));
        self.blocks.push(OpenBlock { opened, repeats, ..OpenBlock::default() });
        for name in std::mem::take(&mut self.private) {
            self.write(&name);
        }
    }

    /// Passes from one arm of a branch to the next.
    pub fn next_arm(&mut self) {
        let Some(block) = self.blocks.last_mut() else { return };
        let mut names = HashSet::default();
        for (name, hidden) in block.undo.drain(..).rev() {
            match hidden {
                Some(time) => self.written.insert(name.clone(), time),
                None => self.written.remove(&name),
            };
            if block.in_every_arm.as_ref().is_none_or(|earlier| earlier.contains(&name)) {
                names.insert(name);
            }
        }
        block.in_every_arm = Some(names);
    }

    /// `exhaustive` says that one of the arms always runs.
    pub fn close(&mut self, exhaustive: bool) {
        self.next_arm();
        let Some(block) = self.blocks.pop() else { return };
        if block.repeats {
            self.loops.pop();
        }
        // The arms' writes count from the branch's start, since a region may follow them in an arm.
        for name in block.in_every_arm.filter(|_| exhaustive).into_iter().flatten() {
            self.write(&name);
            self.written.insert(name, block.opened);
        }
    }

    pub fn jump(&mut self) {
        self.jumps = true;
    }

    pub fn label(&mut self) {
        self.label = self.tick();
    }

    pub fn here(&mut self) -> Point {
        self.private.clear();
        Point {
            time: self.tick(),
            loops: self.loops.iter().take(limits::STATEMENT_DEPTH).copied().collect(),
        }
    }

    pub fn finish(mut self) -> Reads {
        for reads in self.reads.values_mut() {
            let mut earliest = usize::MAX;
            for (_, write) in reads.iter_mut().rev() {
                earliest = earliest.min(*write);
                *write = earliest;
            }
        }
        Reads { earliest_write: self.reads, jumps: self.jumps }
    }
}

pub struct Reads {
    /// For each read, the earliest write that it or a later read sees.
    earliest_write: HashMap<CompactString, Vec<(usize, usize)>>,
    jumps: bool,
}

impl Reads {
    pub fn after(&self, name: &str, point: &Point) -> bool {
        let Some(reads) = self.earliest_write.get(name) else { return false };
        let exposed = |from: usize| {
            let first = reads.partition_point(|&(time, _)| time < from);
            reads.get(first).is_some_and(|&(_, write)| write < from)
        };
        exposed(point.time)
            || point.loops.iter().any(|&start| exposed(start))
            || self.jumps && exposed(1)
    }
}
