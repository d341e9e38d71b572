//! Writes the upper end of a range so that its count is never negative, and is otherwise the same.

use std::collections::BTreeSet;

use acctune_source::{Expr, Loop, Region, SourceFile, Span};

use super::count::Count;
use crate::analysis::Ends;
use crate::analysis::syntax::{bounds, is_hidden, is_real, operands};

pub(crate) struct Clamp<'a> {
    pub file: &'a SourceFile,
    pub region: &'a Region,
}

impl Clamp<'_> {
    /// The lower end plus `offset`.
    fn shifted(&self, lower: &Expr, offset: i64) -> Option<String> {
        let mut count = Count::default();
        count.add(self.file, lower, false)?;
        Some(count.sum(offset))
    }

    fn on_one_line(&self, expr: &Expr) -> Option<String> {
        Some(self.file.text(expr.span).into_owned()).filter(|text| !text.contains('\n'))
    }

    /// The types of the variables that an expression combines, as far as they are known.
    fn types(&self, expr: &Expr) -> BTreeSet<String> {
        let symbols = operands(expr).into_iter().filter_map(|e| self.region.symbol(&e.path()?));
        symbols.filter(|symbol| symbol.declared).map(|s| s.type_spelling.clone()).collect()
    }

    /// Such as `(n > 2 ? n - 1 : 1)`, which subtracts nothing from an unsigned `n` that is too small.
    pub fn in_c(&self, Ends { lower, upper, inclusive }: Ends) -> Option<String> {
        // A macro may make the comparison as well as the bound.
        let stands_alone = |bound: &Expr| {
            let before = self.file.bytes[..bound.span.start].trim_ascii_end().last();
            let after = self.file.bytes[bound.span.end..].trim_ascii_start().first();
            before.is_some_and(|c| b"<>=".contains(c)) || after.is_some_and(|c| b"<>".contains(c))
        };
        let variables = [lower, upper].into_iter().flat_map(operands);
        let symbols = variables.filter_map(|e| self.region.symbol(&e.path()?));
        // The sign of a type that is out of sight is only known to be its own.
        let signs: BTreeSet<_> = (symbols.filter(|symbol| symbol.declared))
            .map(|own| own.integer.map(|it| it.signed || it.bits < 32).ok_or(&own.type_spelling))
            .collect();
        if signs.len() > 1 || !stands_alone(lower) || !stands_alone(upper) {
            return None;
        }
        let mut count = Count { offset: inclusive.into(), ..Count::default() };
        count.add(self.file, upper, false)?;
        count.add(self.file, lower, true)?;
        let floor = self.shifted(lower, -i64::from(inclusive))?;
        Some(format!("({} ? {} : {floor})", count.runs(), self.on_one_line(upper)?))
    }

    /// Such as `max(n - 1, 1)`, in the case and spacing of the loop's header.
    pub fn in_fortran(&self, counted: &Loop, Ends { lower, upper, .. }: Ends) -> Option<String> {
        let spans: Vec<_> = bounds(counted).map(|bound| bound.span).collect();
        if !spans.windows(2).all(|pair| pair[0].end < pair[1].start) {
            return None;
        }
        let (mut floor, last) = (self.shifted(lower, -1)?, self.on_one_line(upper)?);
        let header = self.file.text(counted.header);
        if !header.contains(" - ") && !header.contains(" + ") && last.contains(['-', '+']) {
            floor = floor.replace(" - ", "-").replace(" + ", "+");
        }
        let tight = self.file.slice(Span::new(spans[0].end, spans[1].start)) == b",";
        let upper_case = header.contains("DO") && !header.contains("do");
        let call = |name: &str, arguments: &[&str]| {
            let upper = name.to_ascii_uppercase();
            let name = if upper_case && !self.file.macros.contains(&upper) { &upper } else { name };
            format!("{name}({})", arguments.join(if tight { "," } else { ", " }))
        };
        self.larger([(Some(lower), &floor), (Some(upper), &last)], &call)
    }

    /// The same for a section, whose ends are given with their text. An end may be left out.
    pub fn section(&self, [(lower, first), upper]: [(Option<&Expr>, &str); 2]) -> Option<String> {
        let floor = match lower {
            Some(lower) => self.shifted(lower, -1)?,
            None if first == "1" => "0".to_owned(),
            None => format!("{first} - 1"),
        };
        let call = |name: &str, arguments: &[&str]| format!("{name}({})", arguments.join(", "));
        self.larger([(lower, &floor), upper], &call)
    }

    /// The larger of two Fortran integers, by intrinsics that the program does not hide.
    fn larger(
        &self,
        [(lower, floor), (upper, last)]: [(Option<&Expr>, &str); 2],
        call: &dyn Fn(&str, &[&str]) -> String,
    ) -> Option<String> {
        let call = |name, arguments: &[&str]| {
            (!is_hidden(self.file, self.region, name)).then(|| call(name, arguments))
        };
        if [lower, upper].into_iter().flatten().any(|end| is_real(end, self.region)) {
            return None;
        }
        let kinds = |end: Option<&Expr>| -> BTreeSet<_> {
            let types = end.into_iter().flat_map(|end| self.types(end));
            types.map(|t| t.to_ascii_lowercase()).filter(|t| t != "integer").collect()
        };
        // The standard wants both of one kind.
        let floor = if kinds(lower) == kinds(upper) {
            floor.to_owned()
        } else {
            call("int", &[floor, &call("kind", &[last])?])?
        };
        call("max", &[last, &floor])
            .or_else(|| call("merge", &[last, &floor, &format!("{last} > {floor}")]))
    }
}
