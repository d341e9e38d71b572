//! Runs a program with a device that has its own memory, and that runs queued regions as late as it may.

use std::collections::HashMap;
use std::ops::Range;

use super::syntax::{Procedure, Statement, enclosed, pieces, read};

/// What memory on the device holds before anything is copied or written there.
const UNSET: i64 = -77;
const MODULUS: i64 = 1_000_003;

#[derive(Debug, Default)]
pub struct Run {
    /// What each region read, and what the host printed, in the program's order.
    pub seen: Vec<Vec<i64>>,
    /// How many elements were copied between the memories.
    pub moved: usize,
}

struct Mapping {
    range: Range<usize>,
    values: Vec<i64>,
    count: usize,
}

/// Scalars with their values, and arrays with their places in memory.
type Names = HashMap<String, i64>;

/// A clause, with its array and section.
type Entry<'p> = (&'p str, (usize, Range<usize>));

struct Launch<'p> {
    entries: Vec<Entry<'p>>,
    body: &'p [Statement],
    names: Names,
    /// Where it notes what it reads.
    slot: usize,
}

enum Next {
    Statement,
    Pass,
    AfterLoop,
    Caller,
    End,
}

type Outcome<T> = Result<T, String>;

struct Machine<'p> {
    procedures: &'p HashMap<String, Procedure>,
    fortran: bool,
    size: i64,
    host: Vec<Vec<i64>>,
    device: HashMap<usize, Mapping>,
    /// Where the running region notes what it reads.
    region: Option<usize>,
    queue: Vec<Launch<'p>>,
    run: Run,
}

pub fn run(text: &str, size: i64) -> Outcome<Run> {
    let (procedures, fortran) = (read(text), text.starts_with("module"));
    let host = (0..4).map(|array| (0..size).map(|at| 100 * array + at).collect()).collect();
    let (device, region, queue, run) = Default::default();
    let mut machine =
        Machine { procedures: &procedures, fortran, size, host, device, region, queue, run };
    let names = [("g", 0), ("a", 1), ("b", 2), ("c", 3), ("n", size), ("t", 0)];
    machine.list(
        &procedures["main"].body,
        &mut names.map(|(name, value)| (name.to_owned(), value)).into(),
    )?;
    machine.wait()?;
    Ok(machine.run)
}

fn mentioned(statements: &[Statement], names: &mut Vec<String>) {
    for statement in statements {
        match statement {
            Statement::Simple(words) => {
                names.extend(words.windows(2).filter(|it| it[1] == "(").map(|it| it[0].clone()))
            }
            Statement::Loop(.., body) => mentioned(body, names),
            _ => unreachable!("regions hold only loops and assignments"),
        }
    }
}

impl<'p> Machine<'p> {
    fn element(&mut self, array: usize, at: i64) -> Outcome<&mut i64> {
        let at = usize::try_from(at).map_err(|_| "a negative subscript")?;
        match self.region {
            None => self.host[array].get_mut(at),
            Some(_) => self
                .device
                .get_mut(&array)
                .filter(|it| it.range.contains(&at))
                .map(|it| &mut it.values[at]),
        }
        .ok_or_else(|| "an element is not in memory".into())
    }

    fn value(&mut self, words: &[String], names: &Names) -> Outcome<i64> {
        for level in [&["&"][..], &["~", "<", ">"], &["+", "-"], &["*", "/"]] {
            let mut depth = 0;
            let found = words.iter().rposition(|word| {
                depth += i32::from(word == ")") - i32::from(word == "(");
                depth == 0 && level.contains(&word.as_str())
            });
            let Some(at) = found else { continue };
            let left = if at == 0 { 0 } else { self.value(&words[..at], names)? };
            let right = self.value(&words[at + 1..], names)?;
            return Ok(match &*words[at] {
                "&" => left & right,
                "~" => i64::from(left == right),
                "<" => i64::from(left < right),
                ">" => i64::from(left > right),
                "+" => left + right,
                "-" => left - right,
                "*" => left * right,
                _ => left / right,
            });
        }
        match words {
            [word] => word
                .parse()
                .ok()
                .or(names.get(word).copied())
                .ok_or(format!("`{word}` is not in sight")),
            [open, ..] if open == "(" => self.value(enclosed(words).0, names),
            _ => {
                let at = self.value(&words[1..], names)?;
                let value = *self.element(names[&words[0]] as usize, at)?;
                self.region.inspect(|&region| self.run.seen[region].push(value));
                Ok(value)
            }
        }
    }

    fn list(&mut self, statements: &'p [Statement], names: &mut Names) -> Outcome<Next> {
        for statement in statements {
            let next = match statement {
                Statement::Simple(words) => self.simple(words, names)?,
                Statement::Block(body) => self.list(body, names)?,
                Statement::If(condition, then, otherwise) => {
                    let taken = if self.value(condition, names)? != 0 { then } else { otherwise };
                    self.list(taken, names)?
                }
                Statement::Loop(index, first, end, body) => {
                    self.repeat(index, [first, end], body, names)?
                }
                Statement::Directive(words, body) => self.directive(words, body, names)?,
            };
            if !matches!(next, Next::Statement) {
                return Ok(next);
            }
        }
        Ok(Next::Statement)
    }

    fn repeat(
        &mut self,
        index: &str,
        bounds: [&[String]; 2],
        body: &'p [Statement],
        names: &mut Names,
    ) -> Outcome<Next> {
        for at in self.value(bounds[0], names)?..self.value(bounds[1], names)? {
            names.insert(index.into(), at);
            match self.list(body, names)? {
                Next::Statement | Next::Pass => {}
                Next::AfterLoop => break,
                next => return Ok(next),
            }
        }
        Ok(Next::Statement)
    }

    fn simple(&mut self, words: &[String], names: &mut Names) -> Outcome<Next> {
        let words = &words[usize::from(words[0] == "call")..];
        match (&*words[0], self.procedures.get(&words[0])) {
            ("break" | "exit", _) => return Ok(Next::AfterLoop),
            ("continue" | "cycle", _) => return Ok(Next::Pass),
            ("return", _) => return Ok(Next::Caller),
            ("stop", _) => return Ok(Next::End),
            ("int" | "double" | "integer" | "real" | "use" | "read" | "allocate" | "n", _) => {}
            ("g", _) if words[1] == "=" => {}
            ("print" | "printf", _) => {
                let list = if self.fortran { words } else { enclosed(&words[1..]).0 };
                let value = self.value(pieces(list, ",")[1], names)?;
                self.run.seen.push(vec![value]);
            }
            // Code out of sight reads and writes its argument, and the global array.
            ("mystery", _) => {
                for array in [names[&words[2]] as usize, 0] {
                    self.run.seen.push(self.host[array].clone());
                    self.host[array].iter_mut().for_each(|value| *value += 5);
                }
            }
            (_, Some(callee)) => {
                let given =
                    pieces(enclosed(&words[1..]).0, ",").into_iter().map(|it| names[&it[0]]);
                let mut inner: Names = callee.parameters.iter().cloned().zip(given).collect();
                inner.extend([("g".into(), 0), ("n".into(), self.size)]);
                if let Next::End = self.list(&callee.body, &mut inner)? {
                    return Ok(Next::End);
                }
            }
            _ => {
                let sides = pieces(words, "=");
                let value = self.value(sides[1], names)?;
                if let [pointer] = sides[0] {
                    names.insert(pointer.clone(), value);
                } else {
                    let at = self.value(&sides[0][1..], names)?;
                    *self.element(names[&words[0]] as usize, at)? = value % MODULUS;
                }
            }
        }
        Ok(Next::Statement)
    }

    fn section(&mut self, entry: &[String], names: &Names) -> Outcome<(usize, Range<usize>)> {
        let array = *names.get(&entry[0]).ok_or("a clause's array is not in sight")? as usize;
        let ends =
            if entry.len() > 1 { pieces(enclosed(&entry[1..]).0, ":") } else { vec![&[][..], &[]] };
        let first = if ends[0].is_empty() { 0 } else { self.value(ends[0], names)? };
        let end = match ends[ends.len() - 1] {
            [] => self.size,
            last if self.fortran => self.value(last, names)? + 1,
            length => first + self.value(length, names)?,
        };
        match 0 <= first && first <= end && end <= self.size {
            true => Ok((array, first as usize..end as usize)),
            false => Err(format!("the section {} lies outside its array", entry.join(""))),
        }
    }

    fn copy(&mut self, array: usize, range: Range<usize>, to_device: bool) -> Outcome<()> {
        let holds = |it: &&mut Mapping| it.range.start <= range.start && range.end <= it.range.end;
        let device = &mut self
            .device
            .get_mut(&array)
            .filter(holds)
            .ok_or("a section is not on the device")?
            .values;
        let (to, from) = if to_device {
            (device, &mut self.host[array])
        } else {
            (&mut self.host[array], device)
        };
        to[range.clone()].copy_from_slice(&from[range.clone()]);
        self.run.moved += range.len();
        Ok(())
    }

    fn map(&mut self, clause: &str, array: usize, range: Range<usize>) -> Outcome<()> {
        if let Some(mapping) = self.device.get_mut(&array) {
            mapping.count += 1;
            let holds = mapping.range.start <= range.start && range.end <= mapping.range.end;
            return if holds { Ok(()) } else { Err("an array is only partly present".into()) };
        } else if clause == "present" {
            return Err("an array is not present".into());
        }
        self.device.insert(
            array,
            Mapping { range: range.clone(), values: vec![UNSET; self.size as usize], count: 1 },
        );
        if matches!(clause, "copy" | "copyin") { self.copy(array, range, true) } else { Ok(()) }
    }

    fn unmap(&mut self, clause: &str, array: usize, range: Range<usize>) -> Outcome<()> {
        let mapping = self.device.get_mut(&array).ok_or("an array has already left the device")?;
        mapping.count -= 1;
        if mapping.count == 0 {
            if matches!(clause, "copy" | "copyout") {
                self.copy(array, range, false)?;
            }
            self.device.remove(&array);
        }
        Ok(())
    }

    fn launch(&mut self, Launch { entries, body, mut names, slot }: Launch<'p>) -> Outcome<()> {
        entries
            .iter()
            .cloned()
            .try_for_each(|(clause, (array, range))| self.map(clause, array, range))?;
        self.region = Some(slot);
        self.list(body, &mut names)?;
        self.region = None;
        entries
            .into_iter()
            .try_for_each(|(clause, (array, range))| self.unmap(clause, array, range))
    }

    fn wait(&mut self) -> Outcome<()> {
        std::mem::take(&mut self.queue).into_iter().try_for_each(|launch| self.launch(launch))
    }

    fn directive(
        &mut self,
        words: &'p [String],
        body: &'p [Statement],
        names: &mut Names,
    ) -> Outcome<Next> {
        let (mut entries, mut rest) = (Vec::new(), words);
        let has = |word: &str| words.iter().any(|it| it == word);
        if let Some(at) = words.iter().position(|it| it == "if")
            && self.value(enclosed(&words[at + 1..]).0, names)? == 0
        {
            return Ok(Next::Statement);
        }
        while let Some(at) = rest.iter().position(|word| word == "(") {
            let (clause, list) = (rest[at - 1].as_str(), enclosed(&rest[at..]));
            for entry in pieces(list.0, ",")
                .into_iter()
                .filter(|_| !matches!(clause, "if" | "async" | "wait" | "firstprivate"))
            {
                entries.push((clause, self.section(entry, names)?));
            }
            rest = list.1;
        }
        let mut implicit = Vec::new();
        mentioned(if words[0] == "parallel" { body } else { &[] }, &mut implicit);
        for array in implicit.iter().map(|name| names[name] as usize) {
            if entries.iter().all(|(_, (own, _))| *own != array) {
                entries.push(("copy", (array, 0..self.size as usize)));
            }
        }
        if words[0] == "parallel" {
            let launch = Launch { entries, body, names: names.clone(), slot: self.run.seen.len() };
            self.run.seen.push(Vec::new());
            if has("async") {
                self.queue.push(launch)
            } else {
                self.launch(launch)?
            }
            return Ok(Next::Statement);
        }
        for (clause, (array, range)) in entries.clone() {
            match &*words[0] {
                "update" if has("if_present") && !self.device.contains_key(&array) => {}
                // GCC's runtime stops at these.
                "update" | "enter" if range.is_empty() => return Err("a section is empty".into()),
                "update" => self.copy(array, range, clause == "device")?,
                "exit" => self.unmap(clause, array, range)?,
                _ => self.map(clause, array, range)?,
            }
        }
        match &*words[0] {
            "wait" => return self.wait().map(|()| Next::Statement),
            "data" => match self.list(body, names)? {
                Next::Statement => {}
                Next::End => return Ok(Next::End),
                _ => return Err("a jump leaves a `data` construct".into()),
            },
            _ => entries.clear(),
        }
        entries
            .into_iter()
            .try_for_each(|(clause, (array, range))| self.unmap(clause, array, range))?;
        Ok(Next::Statement)
    }
}
