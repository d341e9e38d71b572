//! Writes the source of a trial: a region's cases side by side, in a loop that the agent drives.

use std::fmt::Display;

use acctune_loops::Output;
use acctune_source::Language;
use acctune_wire::hook;

/// How many characters of a statement go on one line of Fortran.
const FORTRAN_WIDTH: usize = 60;

pub struct TrialRegion<'a> {
    pub language: Language,
    pub number: u32,
    pub outputs: &'a [Output],
    pub original: &'a [u8],
    /// Case `hook::FIRST_VARIANT` and up.
    pub variants: &'a [Vec<u8>],
}

/// The expression for one of the run-time sizes that the agent sets for each case.
pub fn knob(language: Language, index: usize) -> String {
    let place = hook::FIRST_KNOB + index;
    if language.is_fortran() {
        format!("acctune_m({place})")
    } else {
        format!("acctune_m[{place}]")
    }
}

/// Completes a file that holds trials. C declares the hook at its top, because GCC forgets the
/// symbol's name where that is given inside a template.
pub fn complete_file(language: Language, bytes: &mut Vec<u8>) {
    if !language.is_fortran() {
        let top = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let line = format!(
            "extern long acctune_hook(long *, const void *) __asm__(\"{}\");\n",
            hook::SYMBOL
        );
        bytes.splice(top..top, line.bytes());
    }
}

/// What a Fortran procedure that holds trials must declare. The two directives switch off the checks
/// of `x`, for gfortran and for the others, so that any variable is passed as a plain address.
pub fn fortran_declarations() -> String {
    format!(
        "      interface
      function acctune_hook(m, x) bind(c, name='{}')
      use, intrinsic :: iso_c_binding, only: c_long
      integer(c_long) :: acctune_hook, m(*), x(*)
!GCC$ ATTRIBUTES NO_ARG_CHECK :: x
!DIR$ IGNORE_TKR x
      end function
      end interface
      integer(8) :: acctune_m(0:{}), acctune_case, acctune_none
",
        hook::SYMBOL,
        hook::LENGTH - 1
    )
}

/// A Fortran trial that declares all it needs itself, which not every compiler takes.
pub fn in_block(trial: &[u8]) -> Vec<u8> {
    [b"      block\n", fortran_declarations().as_bytes(), trial, b"      end block\n"].concat()
}

fn flags(output: &Output) -> i64 {
    i64::from(output.is_array) * hook::IS_ARRAY
        + i64::from(output.overwritten) * hook::IS_OVERWRITTEN
}

/// The pieces of a trial that depend on the language.
struct Frame {
    opening: String,
    /// Comes between cases, and starts the one with this number.
    label: fn(u32) -> String,
    closing: String,
}

impl TrialRegion<'_> {
    /// Whole lines that replace the region.
    pub fn text(&self) -> Vec<u8> {
        let frame = if self.language.is_fortran() { self.fortran() } else { self.c() };
        let mut text = frame.opening.into_bytes();
        let variants = (hook::FIRST_VARIANT..).zip(self.variants.iter().map(Vec::as_slice));
        text.extend(self.original);
        for (number, case) in [(hook::NOTHING, &b""[..])].into_iter().chain(variants) {
            text.extend(format!("\n{}\n", (frame.label)(number)).bytes());
            text.extend(case);
        }
        text.extend(format!("\n{}", frame.closing).bytes());
        text
    }

    fn c(&self) -> Frame {
        let call = |operation: i64, address: &str| {
            format!(
                "(acctune_m[{}] = {operation}, acctune_hook(acctune_m, {address}))",
                hook::OPERATION
            )
        };
        let mut watches = String::new();
        for (index, output) in self.outputs.iter().enumerate() {
            let element = &output.expression;
            for (place, value) in [
                (hook::OUTPUT, index.to_string()),
                (hook::FLAGS, flags(output).to_string()),
                (hook::TYPE_CLASS, format!("__builtin_classify_type({element})")),
                (hook::ELEMENT_BYTES, format!("(long)sizeof({element})")),
            ] {
                watches += &format!("acctune_m[{place}] = {value};\n");
            }
            let address = format!("(const void *)&({element})");
            watches += &format!("(void){};\n", call(hook::WATCH_ADDRESS, &address));
        }
        Frame {
            opening: format!(
                "{{\nlong acctune_m[{}], acctune_case;\nacctune_m[0] = {};\nacctune_m[{}] = {};\n\
                 {watches}do {{\nacctune_case = {};\nswitch (acctune_case) {{\ndefault: {{\n",
                hook::LENGTH,
                hook::MAGIC,
                hook::REGION,
                self.number,
                call(hook::NEXT, "0"),
            ),
            label: |number| format!("}} break;\ncase {number}: {{"),
            closing: format!(
                "}} break;\n}}\n}} while (acctune_case != {});\n(void){};\n}}\n",
                hook::LEAVE,
                call(hook::LEFT, "0")
            ),
        }
    }

    /// Valid in both source forms. A Fortran compiler takes it that no procedure keeps an argument's
    /// address, so the outputs are passed on both sides of the call that compares and restores them.
    fn fortran(&self) -> Frame {
        let continuation =
            if self.language == Language::FortranFixed { "\n     &" } else { "&\n     &" };
        let line = |statement: &str| {
            let pieces = statement.as_bytes().chunks(FORTRAN_WIDTH).map(String::from_utf8_lossy);
            format!("      {}\n", pieces.collect::<Vec<_>>().join(continuation))
        };
        let lines = |text: &str| text.lines().map(line).collect::<String>();
        let set = |place: usize, value: &dyn Display| format!("acctune_m({place}) = {value}\n");
        let (mut watches, mut touches) = (String::new(), String::new());
        for (index, output) in self.outputs.iter().enumerate() {
            let (name, array) = (&output.expression, output.is_array);
            let digits =
                if output.not_numeric { "0".into() } else { format!("digits(abs({name}))") };
            // `size` would be shorter, but is often the name of a variable.
            let elements = format!("product(ubound({name}, kind=8) - lbound({name}, kind=8) + 1)");
            let described = [
                set(hook::OUTPUT, &index),
                set(hook::FLAGS, &flags(output)),
                set(hook::TYPE_CLASS, &digits),
                set(hook::ELEMENT_BYTES, &format!("storage_size({name})/8")),
                set(hook::ELEMENTS, if array { &elements } else { &1 }),
            ];
            // An array with gaps would be passed as a copy.
            let tests =
                output.guard.iter().cloned().chain(array.then(|| format!("is_contiguous({name})")));
            let passed = |before: String| {
                let call = format!("{before}acctune_none = acctune_hook(acctune_m, {name})\n");
                tests
                    .clone()
                    .rev()
                    .fold(call, |inner, test| format!("if ({test}) then\n{inner}end if\n"))
            };
            watches += &passed(described.concat());
            touches += &passed(String::new());
        }
        let operation = |operation: i64| set(hook::OPERATION, &operation);
        let opening = [
            set(0, &hook::MAGIC),
            set(hook::REGION, &self.number),
            "do\n".into(),
            operation(hook::WATCH_FORTRAN),
            watches,
            operation(hook::NEXT),
            "acctune_case = acctune_hook(acctune_m, 0)\n".into(),
            operation(hook::TOUCH),
            touches,
            "select case (acctune_case)\ncase default".into(),
        ];
        let closing = format!(
            "end select\nif (acctune_case == {}) exit\nend do\n{}acctune_none = acctune_hook(acctune_m, 0)",
            hook::LEAVE,
            operation(hook::LEFT)
        );
        Frame {
            opening: lines(&opening.concat()),
            label: |number| format!("      case ({number})"),
            closing: lines(&closing),
        }
    }
}

#[test]
fn a_fortran_trial_describes_each_output_that_exists_in_both_source_forms() {
    const PROGRAM: &str = "      program p
      real(8), allocatable :: a(:, :), absent(:)
      complex, target :: c(0:5)
      complex, pointer :: gaps(:)
      logical :: found
      integer(8) :: a_counter_with_a_name_that_is_long_enough_to_wrap
DECLARATIONS      allocate (a(2:4, 5))
      gaps => c(::2)
TRIAL      end
";
    // Prints the output's number, its digits, its element's bytes and its number of elements.
    const HOOK: &str = r#"int printf(const char *, ...);
        long a64l(long *m) { if (m[1] == 2) printf("%ld %ld %ld %ld,", m[3], m[5], m[6], m[7]); return 0; }"#;
    let output = |name: &str, is_array, guard: Option<&str>| Output {
        expression: name.into(),
        is_array,
        guard: guard.map(|test| format!("{test}({name})")),
        not_numeric: name == "found",
        ..Output::default()
    };
    let outputs = &[
        output("a", true, Some("allocated")),
        output("absent", true, Some("allocated")),
        output("c", true, None),
        output("gaps", true, Some("associated")),
        output("found", false, None),
        output("a_counter_with_a_name_that_is_long_enough_to_wrap", false, None),
    ];
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("hook.c"), HOOK).unwrap();
    for (file, language) in [("p.f90", Language::FortranFree), ("p.f", Language::FortranFixed)] {
        let original = b"      found = .true.";
        let trial = TrialRegion { language, number: 0, outputs, original, variants: &[] }.text();
        let program = PROGRAM.replace("DECLARATIONS", &fortran_declarations());
        let program = program.replace("TRIAL", &String::from_utf8(trial).unwrap());
        assert!(!program.contains("block") && !program.contains("(..)"));
        std::fs::write(folder.path().join(file), program).unwrap();
        let script = format!("gfortran -O2 -fcheck=all {file} hook.c && ./a.out");
        let finished = acctune_process::Command::shell(script).dir(folder.path()).run().unwrap();
        let printed = finished.stdout_text();
        assert_eq!(printed, "0 53 8 15,2 24 8 6,4 0 4 1,5 63 8 1,", "{}", finished.tail(20));
    }
}
