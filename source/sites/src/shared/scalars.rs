//! Arrays that only carry a value from one body to the next.

use acctune_source::{Edit, Span, Stmt, StmtKind};

use super::loops::SharedLoops;
use crate::scratch::is_read_only_within;
use crate::text::lines::{fit, line_start};
use crate::text::splice::Body;
use crate::text::tokens::names;

impl SharedLoops<'_> {
    /// Replaces an array with a scalar, if each iteration sets one element before it reads it and
    /// nothing else reads any. The nests must use it with the same subscripts. Gives the scalar,
    /// and in Fortran its declaration. `is_private` says whether the whole program leaves the array
    /// of a nest to a stretch of text.
    pub fn scalarise(
        &self,
        array: &str,
        bodies: &mut [Body],
        is_private: impl Fn(usize, Span) -> bool,
    ) -> Option<(String, Option<Edit>)> {
        let (file, region) = (self.file, self.last.region());
        let is_user =
            |own: &usize| self.nests[*own].accesses().iter().any(|access| access.root == array);
        let users: Vec<_> = (0..self.nests.len()).filter(is_user).collect();
        let uses = users.iter().map(|&own| self.nests[own].sole_element(array, self.depth));
        let uses = uses.collect::<Option<Vec<_>>>()?;
        let (writer, body) = (self.nests[users[0]], &bodies[users[0]]);
        let mentions = |stmt: &&Stmt| uses[0].iter().any(|span| stmt.span.contains(*span));
        let set = body.loops[self.depth - 1].body.iter().find(mentions)?;
        let StmtKind::Assign { target, op: None, value } = &set.kind else { return None };
        let symbol = writer.region().symbol(array)?;
        let kind = writer.analysis.type_of(array)?;
        let within = match self.across {
            true => self.nests[0].region().span.to(region.span),
            false => self.nests[0].stmt().span.to(self.last.stmt().span),
        };
        let spelt_out = users.iter().zip(&uses).all(|(&own, spans)| {
            let written = names(file, self.nests[own].stmt().span)
                .into_iter()
                .filter(|(name, _)| name == array);
            written.count() == spans.len()
                && spans.iter().all(|span| {
                    bodies[own].span().contains(*span)
                        && !file.slice(*span).contains(&b'\n')
                        && names(file, *span).first().is_some_and(|(name, _)| name == array)
                })
        });
        let sound = spelt_out
            && target.root() == Some(array)
            && target.span.start == set.span.start
            && !value.mentions(array)
            && (body.tests.is_empty()
                || bodies[users[0]..=users[users.len() - 1]]
                    .iter()
                    .all(|own| own.tests == body.tests))
            && !writer.skips(self.depth)
            && (!self.style.fortran() || self.directives(self.last).next().is_some())
            && is_read_only_within(file, writer.region(), array, within)
            && is_private(users[0], within);
        if !sound {
            return None;
        }
        let indices: String =
            self.last.levels().take(self.depth).map(|own| own.index.as_str()).collect();
        let name = writer.analysis.fresh_name(&format!("{array}_{indices}"));
        let name = if self.style.fortran() { self.style.keyword(&name) } else { name };
        let declaration = match self.style.fortran() {
            false => None,
            true => {
                // Only an array that is declared above that point has its kind in sight there.
                let point = region
                    .declaration_point
                    .filter(|&point| symbol.declaration.is_some_and(|own| own.start < point))?;
                let indent = file.indent_at(line_start(file, point - 1));
                Some(Edit::insert(
                    point,
                    self.style.statement(indent, &format!("{kind} :: {name}")),
                ))
            }
        };
        let mut edited = Vec::new();
        for (&own, spans) in users.iter().zip(&uses) {
            let mut edits = bodies[own].edits.clone();
            edits.retain(|edit| !spans.iter().any(|span| span.contains(edit.span)));
            edits.extend(spans.iter().map(|&span| {
                match span == target.span && !self.style.fortran() {
                    true => Edit::replace(span, format!("{kind} {name}")),
                    false => Edit::replace(span, name.clone()),
                }
            }));
            edited.push(Some((own, edits)).filter(|(_, edits)| fit(file, edits))?);
        }
        edited.into_iter().for_each(|(own, edits)| bodies[own].edits = edits);
        Some((name, declaration))
    }
}
