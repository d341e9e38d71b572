//! The Fortran front end.

mod cases;
mod declare;
mod flow;
mod form;
mod host;
mod imported;
mod item;
mod kind;
mod lower;
mod modules;
mod outline;
mod placed;
mod resolve;
mod scan;
mod scope;
mod statement;
mod surroundings;
mod unit;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::gather::{FileContents, FileText};
use crate::{
    Directive, DirectiveKind, Language, LineIndex, ObstacleKind, Project, Region, Routine, Span,
    limits,
};
pub use form::{has_sentinel, looks_free};
pub use host::host_code;
pub use imported::declares;
use item::Item;
use lower::FortranRegionLowering;
pub use modules::read_modules;
pub use scope::FortranScopes;
use statement::{Block, Form, ends_unit};
use unit::FortranFile;

pub fn read(
    path: &Path,
    bytes: &[u8],
    lines: &LineIndex,
    language: Language,
    project: &Project,
) -> FileContents {
    let scan::Scanned { mut items, dead, mut layout } =
        scan::scan(path, bytes, lines, language, &project.setup);
    item::pair_blocks(&mut items);
    let outline = outline::outline(path, &items);
    let mut found = FileContents { dead, routines: outline.routines, ..FileContents::default() };
    if let Some((span, name)) = outline.unclosed.filter(|_| !layout.template) {
        found.layout.faults.push((
            span,
            format!("`{name}` has no `end`"),
            "check whether the file was cut short".into(),
        ));
    }
    let unit = FortranFile {
        items: &items,
        scopes: Arc::new(outline.scopes),
        scope_of: outline.scope_of,
        place: FileText { bytes, language, lines, layout: &layout },
        project,
        resolvers: RefCell::default(),
    };
    found.functions = (0..unit.scopes.all.len()).filter_map(|scope| unit.function(scope)).collect();
    unit.find_regions(&mut found);
    layout.faults.append(&mut found.layout.faults);
    FileContents { layout, ..found }
}

impl FortranFile<'_> {
    fn find_regions(&self, found: &mut FileContents) {
        let mut data: Vec<Directive> = Vec::new();
        // For each procedure, its regions and their last items.
        let mut by_procedure: BTreeMap<usize, Vec<(usize, usize)>> = BTreeMap::new();
        let mut procedure = None;
        let mut resume = 0;
        for (at, item) in self.items.iter().enumerate() {
            let Some(raw) = item.directive().filter(|raw| !raw.foreign) else { continue };
            found.add_directive(raw, &*self.names(at));
            let Directive { kind, is_end, .. } = raw.directive;
            if std::mem::replace(&mut procedure, self.procedure_at(at)) != procedure {
                data.clear();
            }
            if kind == DirectiveKind::Data && is_end {
                data.pop();
            } else if kind == DirectiveKind::Data {
                data.extend(found.directives.last().cloned());
            } else if kind.construct().is_some() && !is_end && at >= resume {
                let Some((mut region, last)) = self.region(at, found) else { continue };
                region.data_constructs =
                    data.iter().take(limits::STATEMENT_DEPTH).cloned().collect();
                region.function = procedure.and_then(|scope| self.function(scope));
                region.declaration_point = self
                    .declaring_scope(at)
                    .and_then(|own| self.declaration_point(own, region.span));
                by_procedure
                    .entry(procedure.unwrap_or(0))
                    .or_default()
                    .push((found.regions.len(), last));
                found.regions.push(region);
                resume = last + 1;
            }
        }
        self.mark_placed(&by_procedure, &mut found.regions);
        for (procedure, regions) in by_procedure {
            self.mark_renamed(&regions, &mut found.regions);
            self.mark_later_reads(procedure, &regions, &mut found.regions);
            self.note_hidden_intrinsics(procedure, &regions, &mut found.regions);
        }
    }

    /// The end of the body that the directive at `start` applies to, and the end directive.
    fn extent(
        &self,
        start: usize,
        directive: &Directive,
    ) -> Result<(usize, Option<usize>), String> {
        let closes = |at: usize| {
            let end = self.items.get(at).and_then(Item::directive).map(|raw| &raw.directive);
            end.is_some_and(|end| end.is_end && end.kind.construct() == directive.kind.construct())
        };
        let name = directive.kind.construct().map_or("", |construct| construct.name());
        if directive.kind.is_combined() {
            let first = self
                .items
                .get(start + 1)
                .and_then(Item::statement)
                .filter(|first| first.form == Form::Open(Block::Do));
            let after = first
                .ok_or(format!("no `do` follows `{name} loop`"))?
                .next
                .ok_or("the region's `do` has no end")?
                + 1;
            return Ok((after, closes(after).then_some(after)));
        }
        let stops = |item: &Item| match item {
            Item::Directive(raw) => raw.directive.kind.construct().is_some(),
            _ => item.statement().is_some_and(|s| s.form == Form::Other && ends_unit(&s.tokens)),
        };
        let end = self.items[start + 1..]
            .iter()
            .position(stops)
            .map(|length| start + 1 + length)
            .filter(|&end| closes(end));
        end.map(|end| (end, Some(end))).ok_or(format!("`{name}` has no `end {name}`"))
    }

    /// The region that starts at an item, and its last item.
    fn region(&self, start: usize, found: &mut FileContents) -> Option<(Region, usize)> {
        let mut lowering = FortranRegionLowering::new(self);
        let directive = lowering.directive(start)?;
        let (body_end, end) = self.extent(start, &directive).unwrap_or_else(|message| {
            lowering.gatherer.obstacle(ObstacleKind::Malformed, directive.span, message);
            (start + 1, None)
        });
        let body = lowering
            .list(start + 1..body_end, directive.kind.is_combined().then(|| directive.clone()));
        let end_directive = end.and_then(|end| lowering.directive(end));
        let last = end.unwrap_or(body_end - 1);
        let FortranRegionLowering { mut gatherer, directives, .. } = lowering;
        let names = self.names(start);
        directives.iter().for_each(|directive| gatherer.note_clauses(directive, &*names));
        for name in &gatherer.called {
            if let Some(level) = names
                .routine_level(name)
                .filter(|_| !found.routines.iter().any(|known| known.name == *name))
            {
                found.routines.push(Routine { name: name.clone(), level, span: None });
            }
        }
        let mut statements = Vec::new();
        for stmt in &body {
            stmt.walk(&mut |inner| {
                if let crate::StmtKind::Call { name, .. } = &inner.kind {
                    statements.push(name);
                }
            });
        }
        let on_host = |name: &&String| {
            names.is_plain_procedure(name, statements.contains(name))
                && found.routines.iter().all(|known| known.name != **name)
        };
        let host_callees = gatherer.called.iter().filter(on_host).cloned().collect();
        let text = directive.span.to(self.items[last].span());
        for symbol in gatherer.symbols.values_mut() {
            symbol.declared_inside = symbol.declaration.is_some_and(|place| text.contains(place));
        }
        Some((
            Region {
                end_directive,
                host_callees,
                ..gatherer.finish(directive, body, text, &self.place)
            },
            last,
        ))
    }

    /// The innermost `block` around an item, or else its procedure. Only there are all the kinds
    /// in sight that the item may name.
    fn declaring_scope(&self, at: usize) -> Option<usize> {
        let is_block = |first: usize| {
            self.items[first].statement().is_some_and(|own| own.form == Form::Open(Block::Scope))
        };
        let mut around = self.scopes.outward(self.scope_of[at]);
        let (found, _) = around.find(|(_, own)| own.is_unit() || is_block(own.items.start))?;
        Some(found)
    }

    fn declaration_point(&self, procedure: usize, region: Span) -> Option<usize> {
        let scope = &self.scopes.all[procedure];
        let lines = self.place.lines;
        let mut point = lines.whole_lines(self.items[scope.last_declaration?].span()).end;
        let executable = lines.whole_lines(self.items[scope.first_executable?].span()).start;
        // A declaration must be compiled whenever the region is, so step out of any `#if` around it.
        let layout = self.place.layout;
        let first = layout.marks.partition_point(|&(at, _)| at < point);
        for &(_, group) in layout.marks[first..].iter().take_while(|&&(at, _)| at < executable) {
            let group = layout.groups[group];
            if group.start < point && !group.contains(region) {
                point = point.max(group.end);
            }
        }
        let is_left_out =
            |group: &Span| group.start < point && point < group.end && !group.contains(region);
        (point <= executable && !layout.groups.iter().any(is_left_out)).then_some(point)
    }
}
