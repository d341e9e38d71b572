//! A structure together with the means to write it.

use std::collections::BTreeSet;
use std::sync::Arc;

use acctune_source::{Region, SourceFile};
use acctune_steps::{Step, placement_name, structure_name};

use super::revised::Revised;
use crate::analysis::{Analysis, VariableClass};
use crate::nest::changes::Rewrite;
use crate::nest::offer::Built;
use crate::write::{Form, GangName, Piece, Style};
use crate::{Dialect, OpenSizes, Part, PartSchedule, Placement, Rewritten, Structure};

/// How one placement is written.
#[derive(Clone, Debug)]
pub(super) struct Text {
    pub form: Arc<Form>,
    /// The file that the form edits, where that is not the plan's own.
    pub source: Option<Arc<Revised>>,
    /// What stands before and after it.
    pub around: [Vec<u8>; 2],
    pub declarations: BTreeSet<String>,
}

/// The choices for one kernel.
pub(super) type Choices = Vec<(Placement, Text)>;

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub steps: Vec<Step>,
    pub pieces: Vec<Piece>,
    pub parts: Vec<Choices>,
    /// Each part is launched exactly once, in order.
    pub straight: bool,
}

impl Recipe {
    pub fn new(steps: Vec<Step>, pieces: Vec<Piece>, parts: Vec<Built>, straight: bool) -> Self {
        let text = |form: &Arc<Form>| Text {
            form: form.clone(),
            source: None,
            around: Default::default(),
            declarations: BTreeSet::new(),
        };
        let choices =
            |built: Built| built.placements.into_iter().zip(built.forms.iter().map(text)).collect();
        Self { steps, pieces, parts: parts.into_iter().map(choices).collect(), straight }
    }

    /// Works out what each placement declares in a Fortran procedure. `None` if that leaves a part
    /// without any, because the procedure has no place for declarations.
    pub fn declared(mut self, file: &SourceFile, region: &Region, style: &Style) -> Option<Self> {
        for choices in &mut self.parts {
            choices.retain_mut(|(_, text)| {
                text.declarations = style.declarations(file, region, &text.form.temporaries);
                text.declarations.is_empty() || region.declaration_point.is_some()
            });
        }
        self.parts.iter().all(|choices| !choices.is_empty()).then_some(self)
    }

    /// Sets [`Placement::mixes_reductions`], from all that the region reduces and what a placement adds.
    pub fn mark_mixed_reductions(&mut self, analysis: &Analysis) {
        let variables = analysis.loops.iter().flat_map(|facts| &facts.variables);
        let reduced = variables.filter(|(_, class)| matches!(class, VariableClass::Reduction(_)));
        // A type that is out of sight is only known to be its own.
        let types: BTreeSet<_> = reduced
            .map(|(name, _)| analysis.type_of(name).unwrap_or_else(|| name.clone()))
            .collect();
        for (placement, text) in self.parts.iter_mut().flatten() {
            let added = text.form.temporaries.iter().map(|own| &own.spelling);
            placement.mixes_reductions = placement.vector.as_ref().is_some_and(|own| own.reduces)
                && added.chain(&types).collect::<BTreeSet<_>>().len() > 1;
        }
    }

    pub fn name(&self) -> String {
        structure_name(&self.steps)
    }

    /// Its placements leave the loops' directives as they are.
    pub fn is_untouched(&self) -> bool {
        self.parts.iter().flatten().any(|(placement, _)| placement.steps.is_empty())
    }

    /// Names the placements, and keeps the first of each name.
    pub fn finish(&mut self) -> Structure {
        for choices in &mut self.parts {
            let mut names = BTreeSet::new();
            choices.retain_mut(|(placement, _)| {
                placement.name = placement_name(&placement.steps);
                names.insert(placement.name.clone())
            });
        }
        let part = |choices: &Choices| Part {
            placements: choices.iter().map(|own| own.0.clone()).collect(),
        };
        Structure {
            name: self.name(),
            steps: self.steps.clone(),
            parts: self.parts.iter().map(part).collect(),
        }
    }

    /// Takes a recipe for a region of `revised` back to the file that was revised.
    pub fn adopt(&mut self, revised: &Arc<Revised>) {
        revised.relocate(&mut self.steps);
        for (placement, text) in self.parts.iter_mut().flatten() {
            revised.relocate(&mut placement.steps);
            text.source.get_or_insert_with(|| revised.clone());
            text.declarations.extend(revised.declarations.iter().cloned());
        }
    }

    /// The same, where `rewrite` made the revision.
    pub fn after(mut self, rewrite: &Rewrite, revised: &Arc<Revised>) -> Self {
        self.adopt(revised);
        self.steps.insert(0, rewrite.step.clone());
        self.parts.iter_mut().flatten().for_each(|own| own.0.reorders |= rewrite.reorders);
        self
    }

    pub fn declarations(&self, chosen: &[PartSchedule]) -> BTreeSet<String> {
        let texts = self.parts.iter().zip(chosen).map(|(choices, own)| &choices[own.placement].1);
        texts.flat_map(|text| text.declarations.iter().cloned()).collect()
    }

    /// The region's source. `open` has an entry for each part, which stands in for its sizes.
    /// Otherwise a long gang count takes `gang_name`, where it can.
    pub fn write(
        &self,
        file: &SourceFile,
        (style, dialect): (&Style, Dialect),
        chosen: &[PartSchedule],
        open: Option<&[OpenSizes]>,
        gang_name: Option<&GangName>,
    ) -> Rewritten {
        let (mut text, mut part) = (Vec::new(), 0);
        let mut declarations = self.declarations(chosen);
        let push = |text: &mut Vec<u8>, more: &[u8]| {
            if !more.is_empty() && text.last().is_some_and(|&byte| byte != b'\n') {
                text.extend(file.line_end.bytes());
            }
            text.extend(more);
        };
        for piece in &self.pieces {
            let Piece::Text(fixed) = piece else {
                let (placement, Text { form, source, around, .. }) =
                    &self.parts[part][chosen[part].placement];
                let open = open.and_then(|open| open.get(part));
                let sizes = form.sizes((style, dialect), placement, chosen[part].sizes, open);
                let source = source.as_ref().map_or(file, |own| &own.file);
                push(&mut text, &around[0]);
                part += 1;
                let named = gang_name.filter(|_| open.is_none()).and_then(|name| {
                    let place = (&text[..], (self.parts.len() > 1).then_some(part));
                    let named = form.render_named((source, style), &sizes, name, place)?;
                    declarations.extend(name.declarations.iter().cloned());
                    Some(named)
                });
                push(&mut text, &named.unwrap_or_else(|| form.render(source, style, &sizes)));
                push(&mut text, &around[1]);
                continue;
            };
            push(&mut text, fixed);
        }
        Rewritten { text, declarations }
    }
}
