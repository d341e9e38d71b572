//! `kernels` treats what it is not told about as `copy`, and GCC writes it back even if unchanged.

use std::collections::BTreeSet;

use acctune_loops::analysis::Analysis;
use acctune_source::{Construct, Region, SourceFile, Span, Symbol, TypeClass};

use crate::code::Code;
use crate::program::ProgramFaults;
use crate::report::Findings;

/// What one region only reads, and may find in read-only memory.
pub struct Unchanged {
    at: Span,
    /// Where its procedure starts.
    procedure: usize,
    /// Each with whether it is a table of constants. The others are scalar arguments.
    names: Vec<(String, bool)>,
}

impl Unchanged {
    /// `listed` holds the names in the region's clauses, and in those around it.
    pub fn of(
        file: &SourceFile,
        region: &Region,
        analysis: &Analysis,
        listed: &BTreeSet<&str>,
    ) -> Option<Self> {
        if region.construct != Construct::Kernels || region.directive.legacy {
            return None;
        }
        let fortran = file.language.is_fortran();
        let may_be_constant = |symbol: &Symbol| {
            let is_argument =
                fortran && symbol.dummy && symbol.rank == 0 && symbol.class != TypeClass::Derived;
            let is_fixed = symbol.read_only && !symbol.pointer && (symbol.global || symbol.saved);
            let is_table = symbol.rank > 0 && (symbol.constant || is_fixed && !fortran);
            let uses = || analysis.accesses.iter().filter(|access| access.path == symbol.name);
            let is_it = (is_argument || is_table)
                && !symbol.name.contains('%')
                && !listed.contains(symbol.name.as_str())
                && uses().next().is_some()
                && uses().all(|access| !access.writes());
            is_it.then(|| (symbol.name.clone(), is_table))
        };
        Some(Self {
            at: region.directive.name_span,
            procedure: region.function.as_ref().map_or(0, |function| function.span.start),
            names: region.symbols.values().filter_map(may_be_constant).collect(),
        })
    }

    pub fn check(&self, findings: &mut Findings, program: &ProgramFaults) {
        let own = program.in_file(findings.file);
        let constants = self.names.iter().filter_map(|(name, is_table)| match is_table {
            true => Some((name.as_str(), &None)),
            false => Some((name, own?.given_constants.get(&(self.procedure, name.clone()))?)),
        });
        let (names, calls): (Vec<&str>, Vec<&Option<String>>) = constants.unzip();
        let Some((first, call)) = names.first().zip(calls.first()) else { return };
        let cause = match call {
            Some(call) => format!("with the constant that it gets from {call}"),
            None => "if it is a constant there".to_owned(),
        };
        let message = format!("`kernels` copies `{first}` back to the host, which crashes {cause}");
        let help = format!("add `copyin({})`, or use `parallel`", names.join(", "));
        findings.add(Code::CopiedConstant, self.at, message, help);
    }
}
