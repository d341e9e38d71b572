//! Forms that GCC does not compile. Each was tried with GCC 12, 13, 14 and 15.

use acctune_loops::analysis::Grain;
use acctune_source::{Clause, Construct, Directive, DirectiveKind, Region, Span};

use crate::code::Code;
use crate::edits::{cased, rewrite};
use crate::report::Findings;
use crate::syntax::directives_of;

/// The version whose rules apply when none is named.
const OLDEST: u32 = 12;
/// Nothing is known of later versions, so they are taken to accept all valid OpenACC.
const NEWEST: u32 = 15;

/// Valid OpenACC that GCC lacks.
pub struct Lack {
    pub what: String,
    pub help: &'static str,
    /// The first version that has it.
    pub since: Option<u32>,
}

impl Lack {
    pub fn report(self, findings: &mut Findings, span: Span) {
        let version = findings.file.gcc_version().unwrap_or(OLDEST);
        if version < self.since.unwrap_or(NEWEST + 1) {
            let newer = self.since.map(|since| format!(", or use GCC {since}")).unwrap_or_default();
            let message = format!("GCC {version} {}", self.what);
            findings.add(Code::GccRejects, span, message, format!("{}{newer}", self.help));
        }
    }
}

pub fn check_file(findings: &mut Findings) {
    let fortran = findings.file.language.is_fortran();
    for directive in findings.file.directives.iter().filter(|directive| !directive.legacy) {
        if directive.has("compare") {
            let help = "put it under `#ifdef __NVCOMPILER`";
            let message = "only NVIDIA's compilers have `compare`";
            findings.add(Code::GccRejects, directive.span, message, help);
        }
        let instead = match directive.kind {
            DirectiveKind::Set => Some(("set", "call `acc_set_device_num` or its kin")),
            DirectiveKind::Init => Some(("init", "call `acc_init`")),
            DirectiveKind::Shutdown => Some(("shutdown", "call `acc_shutdown`")),
            _ => None,
        };
        if let Some((name, help)) = instead {
            let verb = if fortran { "rejects" } else { "ignores" };
            let what = format!("{verb} the `{name}` directive");
            Lack { what, help, since: None }.report(findings, directive.name_span);
            continue;
        }
        for clause in &directive.clauses {
            if let Some((form, help, since)) = lacking_clause(directive, clause) {
                Lack { what: format!("rejects {form}"), help, since }.report(findings, clause.span);
            }
        }
    }
}

fn lacking_clause(
    directive: &Directive,
    clause: &Clause,
) -> Option<(&'static str, &'static str, Option<u32>)> {
    let on_data = directive.kind == DirectiveKind::Data;
    Some(match (clause.name.as_str(), clause.modifier.as_deref()) {
        ("collapse", Some("force")) => ("`collapse(force:)`", "nest the loops tightly", None),
        ("gang", Some("dim")) => ("`gang(dim:)`", "collapse the gang loops", None),
        ("copyin", Some("readonly")) => ("`readonly:`", "remove the modifier", Some(14)),
        (_, Some("zero")) => ("`zero:`", "set the array to zero in a region", None),
        ("device_type", _) => ("`device_type`", "choose the clauses with `#if`", None),
        ("bind", _) => ("`bind`", "call the device's procedure by its own name", None),
        ("tile", _) if directive.has("collapse") => {
            ("`tile` together with `collapse`", "keep one of the two", None)
        }
        ("private" | "firstprivate", _) if clause.variables.iter().any(|v| v.has_section) => {
            ("a private section", "use a whole array of fixed size", None)
        }
        ("self", _) if directive.kind.construct().is_some() => {
            ("`self` on a compute construct", "use `if`", Some(14))
        }
        ("default", _) if on_data => {
            ("`default` on `data`", "put it on each compute construct", Some(14))
        }
        ("async" | "wait", _) if on_data => {
            ("`async` and `wait` on `data`", "use `enter data` and `exit data`", None)
        }
        ("if", _) if directive.kind == DirectiveKind::Wait => {
            ("`if` on `wait`", "put the directive inside an `if` statement", None)
        }
        _ => return None,
    })
}

pub fn check_region(findings: &mut Findings, region: &Region) {
    let file = findings.file;
    if let Some(end) =
        region.end_directive.as_ref().filter(|end| end.kind != region.directive.kind && !end.legacy)
    {
        let opening = file.text(region.directive.name_span);
        let suffix = if region.directive.kind.is_combined() { " loop" } else { "" };
        let name = format!("end {}{suffix}", region.construct.name());
        let message = format!("GCC does not accept this end for `{opening}`");
        findings.add(Code::GccRejects, end.span, message, format!("write `{name}`")).fix =
            rewrite(file, end, end.name_span, &cased(file, end, &name));
    }
    for clause in directives_of(region).into_iter().flat_map(|directive| &directive.clauses) {
        let sized = Grain::ALL
            .into_iter()
            .find(|grain| grain.name() == clause.name && !clause.values.is_empty());
        let is_size = !matches!(clause.modifier.as_deref(), Some("static" | "dim"));
        if let Some(grain) = sized.filter(|_| is_size && region.construct != Construct::Kernels) {
            let message = format!("`{}` takes a size only inside `kernels`", grain.name());
            let help = format!("put `{}` on the construct", grain.size_clause());
            findings.add(Code::GccRejects, clause.span, message, help);
        }
        let is_array = |name: &str| region.symbol(name).is_some_and(|symbol| symbol.rank > 0);
        if let Some(array) =
            clause.variables.iter().find(|v| clause.name == "reduction" && is_array(&v.name))
        {
            let what = format!("cannot reduce the array `{}`", array.name);
            let help = "reduce into scalars, or update the array under `atomic`";
            Lack { what, help, since: None }.report(findings, array.span);
        }
    }
}
