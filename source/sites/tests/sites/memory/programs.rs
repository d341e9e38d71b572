//! Random time loops in C and Fortran, with host reads and writes between their regions.

use rand::Rng;
use rand::seq::IndexedRandom;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Each region copies its arrays.
    Copying,
    /// A `data` construct keeps them, with updates of whole arrays, of which a few are missing.
    Updating,
}

const PROCEDURES: usize = 3;
const CONDITIONS: [&str; 5] = ["t/2*2 == t", "t > 1", "t == 2", "t < 4", "t == 0"];
const ELEMENTS: [&str; 5] = ["0", "1", "n - 1", "n/2", "t - t/3*3"];
/// The first index, and the one after the last.
const RANGES: [(&str, &str); 6] =
    [("0", "n"), ("0", "n"), ("1", "n - 1"), ("2", "n - 2"), ("0", "n/2"), ("n/2", "n")];

struct Writer<'r, R> {
    random: &'r mut R,
    fortran: bool,
    kind: Kind,
    lines: Vec<String>,
    depth: usize,
    /// The present procedure, which calls only earlier ones. `PROCEDURES` for the main program.
    procedure: usize,
    in_loop: bool,
}

pub fn generate(random: &mut impl Rng, fortran: bool, kind: Kind) -> String {
    let mut writer =
        Writer { random, fortran, kind, lines: Vec::new(), depth: 0, procedure: 0, in_loop: false };
    writer.program();
    writer.lines.join("\n") + "\n"
}

impl<R: Rng> Writer<'_, R> {
    fn either(&mut self, c: impl Into<String>, fortran: impl Into<String>) {
        let text = if self.fortran { fortran.into() } else { c.into() };
        self.lines.extend(text.lines().map(|line| "  ".repeat(self.depth) + line));
    }

    fn statement(&mut self, text: String) {
        self.either(format!("{text};"), text);
    }

    fn directive(&mut self, text: String) {
        self.either(format!("#pragma acc {text}"), format!("!$acc {text}"));
    }

    fn at(&self, array: &str, subscript: &str) -> String {
        if self.fortran { format!("{array}({subscript})") } else { format!("{array}[{subscript}]") }
    }

    fn all(&self, array: &str) -> String {
        if self.fortran { array.into() } else { format!("{array}[0:n]") }
    }

    /// Two different arrays. A procedure's `x` and `y` are among `a`, `b` and `c`, and never `g`.
    fn arrays(&mut self) -> [&'static str; 2] {
        let names: &[_] =
            if self.procedure == PROCEDURES { &["a", "b", "c", "g"] } else { &["x", "y", "g"] };
        let chosen: Vec<_> = names.choose_multiple(self.random, 2).collect();
        [chosen[0], chosen[1]]
    }

    fn program(&mut self) {
        self.either(
            "int n;\ndouble *g;",
            "module fields\ninteger :: n\nreal, allocatable :: g(:)\ncontains",
        );
        for procedure in 0..PROCEDURES {
            let shape = ["0:", "0:n-1"].choose(self.random).unwrap();
            let head = format!(
                "subroutine p{procedure}(x, y, t)\ninteger :: t, i, k\nreal :: x({shape}), y({shape})"
            );
            self.either(format!("void p{procedure}(double *x, double *y, int t) {{"), head);
            self.procedure = procedure;
            self.block(1..4);
            self.either("}", "end subroutine");
        }
        self.procedure = PROCEDURES;
        self.either(
            "int main(int argc, char **argv) {\nint t = 0;\nn = argc;\ndouble *old;\ng = malloc(n * sizeof *g);
double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), *c = malloc(n * sizeof *c);",
            "end module\nprogram main\nuse fields\ninteger :: t, i, k\nreal, allocatable :: a(:), b(:), c(:)\nread *, n
allocate(a(0:n-1), b(0:n-1), c(0:n-1), g(0:n-1))",
        );
        if self.kind == Kind::Copying && self.random.random_bool(0.3) {
            self.call();
        }
        if self.kind == Kind::Updating {
            let mut clause = |array| {
                format!(
                    "{}({})",
                    ["copy", "copyin"].choose(self.random).unwrap(),
                    if self.fortran { array } else { [array, "[0:n]".to_owned()].concat() }
                )
            };
            let clauses = ["a", "b", "c", "g"].map(|array| clause(array.to_owned())).join(" ");
            self.directive(format!("data {clauses}"));
        }
        self.either("for (t = 0; t < 6; t++) {", "do t = 0, 5");
        self.in_loop = true;
        self.depth += 1;
        self.region();
        self.depth -= 1;
        self.block(2..7);
        self.either("}", "end do");
        self.in_loop = false;
        if self.kind == Kind::Updating {
            self.either("", "!$acc end data");
        } else if self.random.random_bool(0.3) {
            self.block(1..3);
        }
        for array in ["a", "b", "c", "g"] {
            if self.random.random_bool(0.5) {
                self.each(("0", "n"), |this| this.print(this.at(array, "i")));
            }
        }
        self.either("}", "end program");
    }

    fn block(&mut self, length: std::ops::Range<usize>) {
        self.depth += 1;
        for _ in 0..self.random.random_range(length) {
            match self.random.random_range(0..14) {
                0..=2 => self.region(),
                3 | 4 if self.procedure > 0 => self.call(),
                5 | 6 if self.depth < 3 => self.branch(),
                7 if self.depth == 1 && self.procedure != 1 => {
                    let outer = std::mem::replace(&mut self.in_loop, true);
                    self.either("for (int k = 0; k < 2; k++) {", "do k = 0, 1");
                    self.block(1..3);
                    self.either("}", "end do");
                    self.in_loop = outer;
                }
                8 if self.kind == Kind::Copying
                    && self.procedure == PROCEDURES
                    && !self.fortran =>
                {
                    self.either("old = a;\na = b;\nb = old;", "")
                }
                9 if self.kind == Kind::Copying => self.jump(),
                10 if self.procedure == PROCEDURES && !self.fortran => self.through_pointer(),
                _ => self.host(),
            }
        }
        self.depth -= 1;
    }

    fn each(&mut self, (first, end): (&str, &str), body: impl FnOnce(&mut Self)) {
        self.either(
            format!("for (int i = {first}; i < {end}; i++) {{"),
            format!("do i = {first}, {end} - 1"),
        );
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.either("}", "end do");
    }

    fn print(&mut self, value: String) {
        self.either(format!("printf(\"%f\", {value});"), format!("print *, {value}"));
    }

    fn call(&mut self) {
        let callee = self.random.random_range(0..self.procedure);
        let names: &[_] = if self.procedure == PROCEDURES { &["a", "b", "c"] } else { &["x", "y"] };
        let given: Vec<_> = names.choose_multiple(self.random, 2).collect();
        let call = format!("p{callee}({}, {}, t)", given[0], given[1]);
        self.either(format!("{call};"), format!("call {call}"));
    }

    fn condition(&mut self) -> String {
        let [array, _] = self.arrays();
        let element = self.at(array, "1");
        match self.kind == Kind::Copying && self.random.random_bool(0.2) {
            true => format!("{element}/2*2 == {element}"),
            false => CONDITIONS.choose(self.random).unwrap().to_string(),
        }
    }

    fn branch(&mut self) {
        let condition = self.condition();
        self.either(format!("if ({condition}) {{"), format!("if ({condition}) then"));
        self.block(1..3);
        if self.random.random_bool(0.3) {
            self.either("} else {", "else");
            self.block(1..3);
        }
        self.either("}", "end if");
    }

    fn jump(&mut self) {
        let jumps = [("return 0", "stop"), ("break", "exit"), ("continue", "cycle")];
        let (c, fortran) =
            match jumps[self.random.random_range(0..if self.in_loop { 3 } else { 1 })] {
                ("return 0", _) if self.procedure < PROCEDURES => ("return", "return"),
                jump => jump,
            };
        let condition = ["t == 4", "t == 3"].choose(self.random).unwrap();
        self.either(format!("if ({condition}) {c};"), format!("if ({condition}) {fortran}"));
    }

    fn region(&mut self) {
        let ([to, from], range) = (self.arrays(), *RANGES.choose(self.random).unwrap());
        let adds = self.random.random_bool(0.5);
        let target = if !adds && range == ("0", "n") && self.random.random_bool(0.5) {
            "copyout"
        } else {
            "copy"
        };
        let source = ["copy", "copyin"].choose(self.random).unwrap();
        let clauses = format!(" {source}({}) {target}({})", self.all(from), self.all(to));
        let is_implicit = self.fortran && self.random.random_bool(0.5);
        self.directive(format!("parallel loop{}", if is_implicit { "" } else { &clauses }));
        let old = if adds { self.at(to, "i") } else { "t".into() };
        self.each(range, |this| {
            this.statement(format!(
                "{} = 3*{} + {old}",
                this.at(to, "i"),
                this.at(from, "n - 1 - i")
            ))
        });
    }

    fn update(&mut self, clause: &str, array: &str) {
        if self.kind == Kind::Updating && self.random.random_bool(0.97) {
            self.directive(format!("update {clause}({})", self.all(array)));
        }
    }

    /// The host uses an array under a second name.
    fn through_pointer(&mut self) {
        let ([array, _], element) = (self.arrays(), ELEMENTS.choose(self.random).unwrap());
        self.statement(format!("old = {array}"));
        self.update("self", array);
        self.statement(format!("old[{element}] = old[1] + 1"));
        self.update("device", array);
    }

    fn host(&mut self) {
        let [to, from] = self.arrays();
        let (range, element) =
            (*RANGES.choose(self.random).unwrap(), *ELEMENTS.choose(self.random).unwrap());
        let (choice, condition) =
            (self.random.random_range(0..9), *CONDITIONS.choose(self.random).unwrap());
        [to, from]
            .into_iter()
            .take(if choice < 4 { 1 } else { 2 })
            .for_each(|array| self.update("self", array));
        match choice {
            0 => self.print(self.at(to, element)),
            1 => self.each(range, |this| this.print(this.at(to, "i"))),
            2 => {
                let value = self.at(to, element);
                self.either(
                    format!("if ({condition}) printf(\"%f\", {value});"),
                    format!("if ({condition}) print *, {value}"),
                );
            }
            3 => self.each(range, |this| this.statement(format!("{} = 7*t + i", this.at(to, "i")))),
            4 => self.statement(format!("{} = {} + 1", self.at(to, element), self.at(from, "1"))),
            5 => self.each(range, |this| {
                this.statement(format!(
                    "if (i > 1) {} = {}",
                    this.at(to, "i - 2"),
                    this.at(from, "i")
                ))
            }),
            6 => self
                .each(("0", "n/2"), |this| this.statement(format!("{} = t", this.at(to, "2*i")))),
            7 if self.random.random_bool(0.3) && self.kind == Kind::Copying => {
                self.either(format!("mystery({to});"), format!("call mystery({to})"))
            }
            7 if self.kind == Kind::Copying && self.procedure < PROCEDURES => {
                self.each(range, |this| {
                    this.statement(format!("{} = t", this.at(to, "i")));
                    this.statement("if (i == t) return".into());
                })
            }
            _ => self
                .each(range, |this| this.statement(format!("{0} = {0} + 1", this.at(to, element)))),
        }
        if choice > 2 {
            self.update("device", to);
        }
    }
}
