//! The `#if` lines that choose a region's directives.

use super::Span;

/// What a region's `#if` groups mean for a change to its directives. Such a change leaves every
/// other build as it was, provided that new directives get the same `conditions`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guard {
    /// What must hold for the construct's directive to be compiled, outermost first. Groups that
    /// enclose the whole region are left out.
    pub conditions: Vec<Condition>,
    /// The groups that give the same statements and OpenACC directives to every build which
    /// compiles the construct's directive. Each is also an obstacle, with this span.
    pub settled: Vec<Span>,
    /// How many groups open above the region's span and close in it, and the other way round. The
    /// span cuts through groups where they hold other code too, and each is then `Entangled`.
    pub cut: (usize, usize),
    /// Where the construct's directive goes on under `#if`, if all that follows is `async` or `wait`.
    /// The text before this offset may be printed anew.
    pub queue_clauses_from: Option<usize>,
}

/// The test of an `#if`, and the outcome that a branch needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub test: ConditionTest,
    pub holds: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConditionTest {
    Defined(String),
    /// As written, on one line.
    Expression(String),
}

impl Condition {
    /// The line that opens a group under this condition.
    pub fn opening(&self) -> String {
        match (&self.test, self.holds) {
            (ConditionTest::Defined(name), true) => format!("#ifdef {name}"),
            (ConditionTest::Defined(name), false) => format!("#ifndef {name}"),
            (ConditionTest::Expression(text), true) => format!("#if {text}"),
            (ConditionTest::Expression(text), false) => format!("#if !({text})"),
        }
    }
}
