//! The source of the two builds by which a project is tested.
//!
//! In a *probed* build, each region leaves a mark in a folder when it is first reached, and is left
//! out if that folder asks for it. In an *altered* build, a region stores other values.

use std::path::Path;

use acctune_source::{
    Edit, Expr, ExprKind, Language, ObstacleKind, Region, SourceFile, Stmt, StmtKind, TypeClass,
};

/// The names of the files in the folder start with one of these, and end in the kernel's number.
pub const RAN: &str = "ran-";
pub const SKIP: &str = "skip-";
pub const SKIPPED: &str = "skipped-";

/// How many bytes of a path go on one line of Fortran.
const FORTRAN_WIDTH: usize = 48;

/// Under names of their own, which cannot clash with those of any header.
const C_DECLARATIONS: &str = "#ifndef ACCTUNE_PROBE\n#define ACCTUNE_PROBE\n\
    extern int acctune_access(const char *, int) __asm__(\"access\");\n\
    extern int acctune_mkdir(const char *, unsigned) __asm__(\"mkdir\");\n#endif\n#line 1\n";

/// `None` for a region whose lines cannot be wrapped. `folder` needs no quoting.
pub fn probe(
    file: &SourceFile,
    region: &Region,
    folder: &Path,
    number: usize,
) -> Option<Vec<Edit>> {
    use ObstacleKind::{Entangled, Generated, Malformed};
    if region.obstacles.iter().any(|it| matches!(it.kind, Entangled | Generated | Malformed)) {
        return None;
    }
    let [ran, skip, skipped] =
        [RAN, SKIP, SKIPPED].map(|name| format!("{}/{name}{number}", folder.display()));
    let (start, end) = (region.span.start, region.span.end);
    let line_end = if file.bytes[..end].ends_with(b"\n") { "" } else { "\n" };
    if !file.language.is_fortran() {
        // The program may print `__LINE__`.
        let (first, next) = (file.line_of(start), file.line_of(end - 1) + 1);
        let opening = format!(
            "{{ static int acctune_state;\nif (!acctune_state) {{\n\
             int acctune_runs = acctune_access(\"{skip}\", 0);\n\
             acctune_mkdir(acctune_runs ? \"{ran}\" : \"{skipped}\", 0700);\n\
             acctune_state = acctune_runs ? 1 : 2; }}\nif (acctune_state == 1) {{\n#line {first}\n"
        );
        let closing = format!("{line_end}}}}}\n#line {next}\n");
        return Some(vec![Edit::insert(start, opening), Edit::insert(end, closing)]);
    }
    let [state, unit, status, found] =
        ["s", "u", "e", "f"].map(|it| format!("acctune_{it}{number}"));
    let declarations =
        format!("      integer :: {state} = 0, {unit}, {status}\n      logical :: {found}\n");
    let more = continuation(file.language).as_bytes();
    let call = |opening: String, path: &str| {
        let pieces =
            path.as_bytes().chunks(FORTRAN_WIDTH).map(|it| [more, b"'", it, b"'"].concat());
        [b"      ", opening.as_bytes(), &pieces.collect::<Vec<_>>().join(&b"//"[..]), b")\n"]
            .concat()
    };
    let mark = |path| call(format!("open(newunit={unit}, iostat={status}, file="), path);
    let opening = [
        format!("      if ({state} == 0) then\n").into_bytes(),
        call(format!("inquire(exist={found}, file="), &skip),
        format!("      if ({found}) then\n      {state} = 2\n").into_bytes(),
        mark(&skipped),
        format!("      else\n      {state} = 1\n").into_bytes(),
        mark(&ran),
        format!("      end if\n      if ({status} == 0) close({unit})\n      end if\n")
            .into_bytes(),
        format!("      if ({state} == 1) then\n").into_bytes(),
    ];
    Some(vec![
        Edit::insert(region.declaration_point?, declarations),
        Edit::insert(start, opening.concat()),
        Edit::insert(end, format!("{line_end}      end if\n")),
    ])
}

/// The edits of a file's probes, in an order that is right where several insert at one place.
pub fn complete(file: &SourceFile, mut edits: Vec<Edit>) -> Vec<Edit> {
    if file.language.is_fortran() {
        edits.sort_by_key(|edit| !edit.text.starts_with(b"      integer"));
    } else {
        let top = if file.bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        edits.insert(0, Edit::insert(top, C_DECLARATIONS));
    }
    edits
}

fn continuation(language: Language) -> &'static str {
    match language {
        Language::FortranFixed => "\n     &",
        Language::FortranFree => "&\n     &",
        Language::C | Language::Cpp => "",
    }
}

/// Makes each assignment to an array, a member or one of `scalars` store another value.
pub fn alter(file: &SourceFile, region: &Region, scalars: &[String]) -> Vec<Edit> {
    let (mut edits, mut atomics) = (Vec::new(), Vec::new());
    region.walk(&mut |stmt: &Stmt| {
        let (target, op, value) = match &stmt.kind {
            StmtKind::Assign { target, op, value } => (target, op, value),
            StmtKind::Atomic { .. } => return atomics.push(stmt.span),
            _ => return,
        };
        let symbol = target.path().and_then(|path| region.symbol(&path));
        let is_temporary = |name: &str| {
            symbol.is_none_or(|it| it.rank == 0 || !file.language.is_fortran())
                && !scalars.iter().any(|scalar| scalar == name)
        };
        // An atomic update must keep its form, so only its operand may change.
        let is_atomic = op.is_none() && atomics.iter().any(|it| it.contains(stmt.span));
        let value = if is_atomic { operand(target, value) } else { value };
        if target.as_name().is_some_and(is_temporary) || value.span.start <= target.span.end {
            return;
        }
        let (before, after) = match symbol.map(|it| it.class).unwrap_or_default() {
            TypeClass::Character | TypeClass::Derived => return,
            TypeClass::Logical if file.language.is_fortran() => ("(.not.(", "))"),
            TypeClass::Logical => ("(!(", "))"),
            // It moves 0 too, in every numeric type.
            _ => ("((", ")*3/2+1)"),
        };
        let more = continuation(file.language);
        edits.push(Edit::insert(value.span.start, format!("{more}{before}{more}")));
        edits.push(Edit::insert(value.span.end, format!("{more}{after}")));
    });
    edits
}

fn operand<'a>(target: &Expr, value: &'a Expr) -> &'a Expr {
    let reads_target = |expr: &Expr| target.root().is_some_and(|root| expr.mentions(root));
    if !reads_target(value) || matches!(value.kind, ExprKind::Index { .. }) {
        return value;
    }
    value.children().into_iter().rfind(|it| !reads_target(it)).unwrap_or(value)
}
