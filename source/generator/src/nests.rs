//! Makes random regions, with and without dependences, in C and in Fortran.
//!
//! All data are integers, so every legal schedule gives exactly the same results. A `kernels`
//! region promises nothing; a `parallel` one promises only what holds by construction.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

const INDICES: [&str; 3] = ["i", "j", "k"];

struct Generator<'r> {
    random: &'r mut ChaCha8Rng,
    fortran: bool,
    /// The outermost loop is promised to be parallel.
    promised: bool,
    /// The arrays that this region may write.
    written: Vec<&'static str>,
    /// The temporaries that are certainly set at this point.
    set: Vec<&'static str>,
    /// How often a subscript is anything but the plain index.
    mischief: f64,
    text: String,
}

/// A region over the driver's arrays and the variables that `patterns/nests.*` declare.
pub fn region(random: &mut ChaCha8Rng, fortran: bool) -> String {
    let written = ["a", "b", "u", "v", "f"].choose_multiple(random, 2).copied().collect();
    let (promised, mischief) =
        (random.random_bool(0.3), [0.05, 0.2, 0.5][random.random_range(0..3)]);
    let (set, text) = Default::default();
    let mut generator = Generator { random, fortran, promised, written, set, mischief, text };
    generator.construct();
    generator.text
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.random_range(0..options.len())]
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    fn line(&mut self, depth: usize, c: &str, fortran: &str) {
        let text = if self.fortran { fortran } else { c };
        if !text.is_empty() {
            self.text += &format!("{}{text}\n", "  ".repeat(depth + 1));
        }
    }

    fn assign(&mut self, depth: usize, target: &str, value: &str) {
        self.line(depth, &format!("{target} = {value};"), &format!("{target} = {value}"));
    }

    fn construct(&mut self) {
        if self.promised {
            let clauses =
                "acc parallel loop gang private(t, r, w) reduction(+:s) reduction(max:top)";
            self.line(0, &format!("#pragma {clauses}"), &format!("!${clauses}"));
            return self.nest(0);
        }
        self.line(0, "#pragma acc kernels", "!$acc kernels");
        self.line(0, "{", "");
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            match self.random.random_range(0..12) {
                0 => self.assign(0, "s", "s + 3"),
                1 => self.statement(0),
                2 if self.fortran => {
                    let (target, source) = (self.pick(&["a", "b"]), self.pick(&["a", "b", "c"]));
                    let section = self.pick(&["2:n, 2:n", "1:n-1, 2:n", "3:n+1, 4:n+2"]);
                    self.assign(
                        0,
                        &format!("{target}(2:n, 2:n)"),
                        &format!("{source}({section}) + s"),
                    );
                }
                4 => self.idiom(0),
                3 => {
                    self.line(0, "if (s > 4) {", "if (s > 4) then");
                    self.nest(0);
                    self.line(0, "}", "end if");
                }
                _ => {}
            }
            self.nest(0);
        }
        self.line(0, "}", "!$acc end kernels");
    }

    fn open_loop(&mut self, depth: usize) {
        let index = INDICES[depth];
        let outer = if depth > 0 { INDICES[depth - 1] } else { "2" };
        let (first, last, step) = match self.random.random_range(0..12) {
            0 => ("n", "2", -1),
            1 => ("2", "n", 2),
            2 => (outer, "n", 1),
            3 => ("2", "11", 1),
            4 => ("2", "n - 1", 1),
            _ => ("2", "n", 1),
        };
        let test = if step > 0 { "<=" } else { ">=" };
        let c = format!("for ({index} = {first}; {index} {test} {last}; {index} += {step}) {{");
        let stride = if step == 1 { String::new() } else { format!(", {step}") };
        self.line(depth, &c, &format!("do {index} = {first}, {last}{stride}"));
    }

    fn nest(&mut self, depth: usize) {
        self.open_loop(depth);
        let set = self.set.clone();
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            match self.random.random_range(0..10) {
                0..4 if depth < 2 => self.nest(depth + 1),
                4 if depth < 2 => self.idiom(depth + 1),
                _ => self.statement(depth + 1),
            }
        }
        self.set = set;
        self.line(depth, "}", "end do");
    }

    /// An inner loop that sums, searches or fills a scratch array, and a use of its result.
    fn idiom(&mut self, depth: usize) {
        let (index, kind) = (INDICES[depth], self.random.random_range(0..4));
        let target = self.element(depth, true);
        self.assign(depth, "t", "500");
        self.assign(depth, "r", "1");
        self.set.retain(|name| !["t", "r"].contains(name));
        self.open_loop(depth);
        let value = self.element(depth + 1, false);
        let mut result = "t + r".to_owned();
        match kind {
            0 => self.assign(depth + 1, "t", &format!("t + {value}")),
            1 if !self.promised || target.contains('i') => {
                let other = self.subscripted("c", &[index, INDICES[0]]);
                self.assign(depth + 1, &target, &format!("{target} + {other}"));
                result += &format!(" + {target}");
            }
            2 if self.promised => {
                let slot = self.subscripted("w", &[index]);
                self.assign(depth + 1, &slot, &value);
                self.assign(depth + 1, "t", &format!("t + {slot}"));
            }
            _ => {
                let test = format!("if ({value} {} t)", self.pick(&["<", "<=", ">", ">="]));
                self.line(depth + 1, &format!("{test} {{"), &format!("{test} then"));
                self.assign(depth + 2, "t", &value);
                self.assign(depth + 2, "r", index);
                self.line(depth + 1, "}", "end if");
            }
        }
        self.line(depth, "}", "end do");
        self.set.extend(["t", "r"]);
        let result = self.bounded(&result);
        self.assign(depth, &target, &result);
    }

    fn statement(&mut self, depth: usize) {
        let value = self.value(depth);
        match self.random.random_range(0..14) {
            0 => self.assign(depth, "s", &format!("s + {value}")),
            1 => {
                let test = format!("if ({value} > top) top = {value}");
                self.line(depth, &format!("{test};"), &test);
            }
            2 if !self.promised => {
                let next = self.bounded(&format!("{value} - s"));
                self.assign(depth, "s", &next);
            }
            3 | 4 => {
                let name = self.pick(&["t", "r"]);
                self.assign(depth, name, &value);
                self.set.push(name);
            }
            5 => {
                let (test, set) = (format!("if ({value} > 300)"), self.set.clone());
                self.line(depth, &format!("{test} {{"), &format!("{test} then"));
                self.statement(depth);
                self.line(depth, "}", "end if");
                self.set = set;
            }
            _ => {
                let target = self.element(depth, true);
                self.assign(depth, &target, &value);
            }
        }
    }

    fn bounded(&self, value: &str) -> String {
        if self.fortran { format!("mod({value}, 1009)") } else { format!("({value}) % 1009") }
    }

    fn value(&mut self, depth: usize) -> String {
        let first = self.element(depth, false);
        let second = match self.random.random_range(0..6) {
            0 | 1 if !self.set.is_empty() => self.pick(&self.set.clone()).to_owned(),
            2 if !self.promised && self.chance(self.mischief) => self.pick(&["t", "s"]).to_owned(),
            3 if depth > 0 => self.pick(&INDICES[..depth]).to_owned(),
            _ => self.element(depth, false),
        };
        self.bounded(&format!("3*{first} + {second}"))
    }

    fn subscripted(&self, array: &str, subscripts: &[&str]) -> String {
        if self.fortran {
            format!("{array}({})", subscripts.join(", "))
        } else {
            format!("{array}[{}]", subscripts.join("]["))
        }
    }

    fn element(&mut self, depth: usize, write: bool) -> String {
        let array = if write {
            self.pick(&self.written.clone())
        } else {
            self.pick(&["a", "b", "c", "u", "v", "f"])
        };
        let owned = self.promised && self.written.contains(&array);
        let plain = |n: usize| if n < depth { INDICES[n] } else { "3" };
        let first = if owned { "i".to_owned() } else { self.subscript(depth, plain(0)) };
        let inner = if depth == 3 { self.pick(&["j", "k"]) } else { plain(1) };
        let second = self.subscript(depth, inner);
        match array {
            "u" | "v" => self.subscripted(array, &[&first]),
            "f" => {
                let pitch =
                    if owned { "40" } else { self.pick(&["40", "40", "(n + 1)", "n", "8"]) };
                self.subscripted(array, &[&format!("({first})*{pitch} + {second}")])
            }
            _ if !owned && self.chance(self.mischief / 2.0) => {
                self.subscripted(array, &[&second, &first])
            }
            _ => self.subscripted(array, &[&first, &second]),
        }
    }

    /// Always from 0 to 39, since indices run from 2 to at most 13.
    fn subscript(&mut self, depth: usize, plain: &str) -> String {
        if depth == 0 || !self.chance(self.mischief) {
            return plain.to_owned();
        }
        let other = self.pick(&INDICES[..depth]);
        match self.random.random_range(0..11) {
            0 | 1 => format!("{plain} - {}", self.pick(&[1, 2])),
            2 | 3 => format!("{plain} + {}", self.pick(&["1", "2", "7", "n", "n - 2"])),
            4 => format!("2*{plain} + {}", self.pick(&[0, 1])),
            5 => format!("n + 12 - {plain}"),
            6 => format!("{plain} + {other}"),
            7 => self.subscripted("x", &[plain]),
            8 => format!("{plain}/2"),
            9 => other.to_owned(),
            _ => self.pick(&["1", "5", "n"]).to_owned(),
        }
    }
}
