//! `-Minfo=accel`, from PGI 11 to the HPC SDK.
//!
//! A line `function:` opens a block. Its messages start with a line number, or else belong to the
//! numbered message that they are aligned with. Logs that have lost their indentation work too.

use crate::log::{Format, Log, RemarkedLoop, Resources, is_source_file};
use crate::pattern;
use crate::remark::{Kind, Remark};

pub(crate) fn read(text: &str, log: &mut Log) {
    let mut reader = Reader { log, file: None, block: Block::default(), open: Vec::new() };
    for line in text.lines() {
        reader.line(line.trim_end());
    }
    reader.close_block();
}

struct Reader<'a> {
    log: &'a mut Log,
    file: Option<&'a str>,
    block: Block<'a>,
    /// The numbered messages that the next one may lie under, outermost first.
    open: Vec<Numbered<'a>>,
}

#[derive(Default)]
struct Block<'a> {
    function: &'a str,
    kernels: Vec<usize>,
    /// Remarks that lie under no kernel. The kernels' lines are known only at the block's end.
    loose: Vec<Remark>,
}

#[derive(Clone, Copy)]
struct Numbered<'a> {
    /// Where its text starts.
    column: usize,
    line: u32,
    file: Option<&'a str>,
    kernel: Option<usize>,
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str) {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        let numbered = pattern!(r"^([0-9]+), ").captures(text);
        if let Some((number, length)) =
            numbered.and_then(|n| Some((n[1].parse().ok()?, n[0].len())))
        {
            let column = indent + length;
            self.open.retain(|outer| indent > 0 && outer.column < column);
            let outer = self.open.last();
            let (file, kernel) =
                outer.map_or((self.file, None), |outer| (outer.file, outer.kernel));
            self.open.push(Numbered { column, line: number, file, kernel });
            self.message(text[length..].trim_start());
        } else if let Some(name) = text.strip_suffix(':').filter(|name| is_heading(name, indent)) {
            self.close_block();
            match is_source_file(name) {
                true => self.file = Some(name),
                false => self.block.function = name,
            }
        } else if indent > 0 && self.open.first().is_some_and(|outer| outer.column <= indent) {
            self.open.retain(|outer| outer.column <= indent);
            self.message(text);
        } else if is_known(text) {
            self.message(text);
        } else if !text.is_empty() {
            self.open.clear();
        }
    }

    fn message(&mut self, text: &'a str) {
        let Some(at) = self.open.last_mut() else { return };
        // Any program may print a number and a comma.
        if self.block.function.is_empty() && !is_known(text) {
            return;
        }
        if is_known(text) {
            self.log.formats.insert(Format::Minfo);
        }
        let last_kernel = self.block.kernels.last().copied();
        let is_routine = || {
            self.block.loose.last().is_some_and(|r| r.kind == Kind::Routine && r.line == at.line)
        };
        if let Some(header) = text.strip_prefix("include \"") {
            at.file = Some(header.trim_end_matches('"'));
        } else if makes_kernel(text) && is_routine() {
            // A routine's loops follow, and they are not those of the kernel before it.
            self.block.kernels.push(NO_KERNEL);
        } else if makes_kernel(text) {
            let index = self.log.kernel_at(at.file, self.block.function, at.line);
            at.kernel = Some(index);
            self.block.kernels.push(index);
            if Kind::of(text) != Kind::Other || text.contains("Multicore") {
                let remark = Remark::new(at.file, self.block.function, at.line, text);
                self.log.kernels[index].remarks.push(remark);
            }
        } else if let (Some(schedule), Some(kernel)) =
            (schedule(text), last_kernel.and_then(|index| self.log.kernels.get_mut(index)))
        {
            at.kernel = last_kernel;
            let scheduled = RemarkedLoop { line: at.line, schedule };
            if !kernel.loops.contains(&scheduled) {
                kernel.loops.push(scheduled);
            }
        } else if let (Some(resources), Some(kernel)) =
            (resources(text), last_kernel.and_then(|index| self.log.kernels.get_mut(index)))
        {
            kernel.resources.push(resources);
        } else {
            let remark = Remark::new(at.file, self.block.function, at.line, text);
            match at.kernel {
                Some(index) => self.log.kernels[index].remarks.push(remark),
                None => self.block.loose.push(remark),
            }
        }
    }

    fn close_block(&mut self) {
        self.open.clear();
        let Block { kernels, loose, .. } = std::mem::take(&mut self.block);
        let is_accelerated = !kernels.is_empty() || loose.iter().any(|r| r.kind != Kind::Other);
        for remark in loose.into_iter().filter(|_| is_accelerated) {
            let holder = kernels.iter().copied().find(|&index| {
                self.log.kernels.get(index).is_some_and(|kernel| {
                    let lines = || kernel.loops.iter().map(|l| l.line).chain([kernel.line]);
                    kernel.file == remark.file
                        && lines().any(|line| line <= remark.line)
                        && lines().any(|line| line >= remark.line)
                })
            });
            match holder {
                Some(index) => self.log.kernels[index].remarks.push(remark),
                None => self.log.remarks.push(remark),
            }
        }
        for index in kernels {
            if let Some(kernel) = self.log.kernels.get_mut(index) {
                kernel.remarks.sort_by_key(|remark| remark.line);
            }
        }
    }
}

/// Stands among a block's kernels for a routine.
const NO_KERNEL: usize = usize::MAX;

/// A name, or a C++ signature.
fn is_heading(name: &str, indent: usize) -> bool {
    let is_signature = indent == 0 && name.contains('(');
    !name.is_empty() && (is_signature || !name.contains(' '))
}

fn makes_kernel(text: &str) -> bool {
    pattern!(
        r"^(Accelerator (serial |scalar )?kernel generated|Generating (Tesla|NVIDIA GPU|Multicore) code)"
    )
    .is_match(text)
}

fn is_known(text: &str) -> bool {
    makes_kernel(text)
        || text.starts_with("Generating compute capability")
        || schedule(text).is_some()
        || resources(text).is_some()
        || Kind::of(text) != Kind::Other
}

/// The clauses of a line such as `!$acc loop gang, vector(128) ! blockidx%x threadidx%x`.
fn schedule(text: &str) -> Option<String> {
    if text.starts_with("Inner sequential loop scheduled") {
        return Some("seq".into());
    }
    if pattern!(r"^(/\*|!) .*collapsed").is_match(text) {
        return Some("collapsed".into());
    }
    let clauses = pattern!(r"^(?:#pragma acc|!\$acc) (?:loop|do|for) ([^/!]*)").captures(text)?;
    Some(clauses[1].trim().to_owned())
}

/// `CC 2.0 : 63 registers; 44 shared, 1688 constant, 0 local memory bytes; 25% occupancy`
fn resources(text: &str) -> Option<Resources> {
    let capability = pattern!(r"^CC ([0-9]+\.[0-9]+) ?:").captures(text)?;
    let before = |word: &str| -> Option<u32> {
        text.split_once(word)?.0.trim_end_matches('%').rsplit([' ', ':']).next()?.parse().ok()
    };
    Some(Resources {
        compute_capability: capability[1].to_owned(),
        registers: before(" registers"),
        shared_bytes: before(" shared"),
        local_bytes: before(" local"),
        spill_bytes: None,
        occupancy: before(" occupancy").map(|percent| f64::from(percent) / 100.0),
    })
}
