//! What a migrated region's loops still need: the reductions that PGI's compilers inferred, and a
//! nesting of levels that OpenACC allows.

use acctune_loops::Dialect;
use acctune_loops::analysis::{Analysis, Grain, Promise, VariableClass};
use acctune_source::{
    Clause, Construct, Directive, Edit, Region, SourceFile, Span, Stmt, apply_edits,
};

use crate::edits::add_clause;
use crate::syntax::lists;

/// A line of the original, and what to say about it.
type Remark = (u32, String);

/// `renamed` is `original` in OpenACC's words. Only what was PGI's in the original is changed.
pub fn complete(original: &SourceFile, renamed: SourceFile) -> (SourceFile, Vec<Remark>) {
    let (mut edits, mut remarks) = (Vec::new(), Vec::new());
    for (at, (old, new)) in original.regions.iter().zip(&renamed.regions).enumerate() {
        let mut was_legacy = Vec::new();
        old.walk(&mut |stmt| was_legacy.extend(directive_of(stmt).map(|d| (d.legacy, d.line))));
        let mut region = Completion {
            file: &renamed,
            region: new,
            analysis: Analysis::of(&renamed, at, Dialect::Gcc),
            origins: was_legacy.into_iter(),
            edits: &mut edits,
            remarks: &mut remarks,
        };
        new.body.iter().for_each(|stmt| region.visit(stmt, None));
    }
    match apply_edits(&renamed.bytes, &edits) {
        Ok(bytes) if !edits.is_empty() => (renamed.reparse(bytes), remarks),
        _ => (renamed, remarks),
    }
}

fn directive_of(stmt: &Stmt) -> Option<&Directive> {
    stmt.as_loop()?.directive.as_ref()
}

fn grain(clause: &Clause) -> Option<Grain> {
    Grain::ALL.into_iter().find(|grain| grain.name() == clause.name)
}

struct Completion<'a> {
    file: &'a SourceFile,
    region: &'a Region,
    analysis: Analysis<'a>,
    /// For each loop directive that is still to come, whether it was PGI's, and its line there.
    origins: std::vec::IntoIter<(bool, u32)>,
    edits: &'a mut Vec<Edit>,
    remarks: &'a mut Vec<Remark>,
}

impl Completion<'_> {
    /// `taken` is the finest level of the loops around `stmt`.
    fn visit(&mut self, stmt: &Stmt, mut taken: Option<Grain>) {
        if let Some(directive) = directive_of(stmt) {
            let (was_legacy, line) = self.origins.next().unwrap_or_default();
            let levels =
                directive.clauses.iter().filter_map(|clause| Some((clause, grain(clause)?)));
            let mut kept = taken;
            for (clause, level) in levels {
                // PGI shaped a grid by repeating levels. The innermost loop keeps `vector`, since
                // its neighbours lie side by side in memory.
                let is_dropped = was_legacy && (Some(level) <= taken || yields(stmt, level));
                if is_dropped {
                    self.drop_level(clause, line);
                } else if was_legacy && self.region.construct != Construct::Kernels {
                    self.drop_size(clause, level, line);
                }
                kept = kept.max((!is_dropped).then_some(level));
            }
            taken = kept;
            if was_legacy {
                self.reduce(stmt, directive, line);
            }
        }
        stmt.children().for_each(|child| self.visit(child, taken));
    }

    fn drop_level(&mut self, clause: &Clause, line: u32) {
        let written = self.file.text(clause.span);
        let before = self.file.bytes[..clause.span.start].iter().rev();
        let gap = before.take_while(|byte| b" \t,".contains(byte)).count();
        let comma = usize::from(self.file.bytes.get(clause.span.end) == Some(&b','));
        let leads = !self.file.bytes[clause.span.start - gap..clause.span.start].contains(&b',');
        let done = self.edits.last().map_or(0, |edit| edit.span.end).min(clause.span.start);
        let end = clause.span.end + if leads { comma } else { 0 };
        let blank =
            if self.file.bytes.get(end).is_some_and(u8::is_ascii_alphabetic) { " " } else { "" };
        self.edits.push(Edit::replace(Span::new((clause.span.start - gap).max(done), end), blank));
        let message = format!("`{written}` was dropped, since a nest may use each level only once");
        self.remarks.push((line, message));
    }

    fn drop_size(&mut self, clause: &Clause, level: Grain, line: u32) {
        if clause.argument.is_some() {
            let name_end = clause.span.start + clause.name.len();
            self.edits.push(Edit::delete(Span::new(name_end, clause.span.end)));
            let message = format!(
                "the size of `{}` was dropped; `{}` on the construct gives it",
                level.name(),
                level.size_clause()
            );
            self.remarks.push((line, message));
        }
    }

    /// `independent` leaves no compiler room to find a reduction by itself.
    fn reduce(&mut self, stmt: &Stmt, directive: &Directive, line: u32) {
        let loops = &self.analysis.loops;
        let Ok(id) = loops.binary_search_by_key(&stmt.span.start, |it| it.stmt.span.start) else {
            return;
        };
        let promised = |id: &usize| loops[*id].promise == Promise::Independent;
        let nest = (0..loops.len()).filter(|&other| {
            self.analysis.encloses(other, id) || self.analysis.encloses(id, other)
        });
        let needs = |name: &String| {
            let reduces = |id: &usize| {
                matches!(loops[*id].variables.get(name), Some(VariableClass::Reduction(_)))
            };
            nest.clone().filter(reduces).any(|id| promised(&id)) && !lists(directive, name)
        };
        let arguments = loops[id].variables.iter().filter_map(|(name, class)| match class {
            VariableClass::Reduction(operator) if needs(name) => {
                Some(format!("{}:{name}", operator.spelling(self.file.language.is_fortran())))
            }
            _ => None,
        });
        let arguments: Vec<String> = arguments.collect();
        if arguments.is_empty() {
            return;
        }
        let edits = add_clause(self.file, directive, "reduction", &arguments.join(") reduction("));
        let list = arguments.join(", ");
        self.remarks.push((
            line,
            match edits.is_empty() {
                true => format!("the loop needs a `reduction` clause for `{list}`: add it by hand"),
                false => format!("a `reduction` clause was added for `{list}`"),
            },
        ));
        self.edits.extend(edits);
    }
}

/// The level is `vector`, and a loop inside has it too.
fn yields(stmt: &Stmt, level: Grain) -> bool {
    let mut found = false;
    for child in stmt.children() {
        child.walk(&mut |inner| found |= directive_of(inner).is_some_and(|d| d.has("vector")));
    }
    level == Grain::Vector && found
}
