//! Reads the few forms of C and Fortran that the random programs and their patches are made of.

use std::collections::HashMap;

pub type Words = Vec<String>;

pub enum Statement {
    Simple(Words),
    If(Words, Vec<Statement>, Vec<Statement>),
    /// The index, its first value, and the value after its last.
    Loop(String, Words, Words, Vec<Statement>),
    Block(Vec<Statement>),
    /// What follows `acc`, and the statements of a construct.
    Directive(Words, Vec<Statement>),
}

pub struct Procedure {
    pub parameters: Words,
    pub body: Vec<Statement>,
}

/// Names, numbers and signs. Square brackets become round ones.
fn words(line: &str) -> Words {
    let mut words: Words = Vec::new();
    let mut goes_on = false;
    for character in line
        .replace("(long)", "")
        .replace(".and.", "&")
        .replace("&&", "&")
        .replace("==", "~")
        .chars()
    {
        let is_word = character.is_alphanumeric() || character == '_';
        match (character, words.last_mut()) {
            (_, Some(last)) if is_word && goes_on => last.push(character),
            (' ' | ';', _) => {}
            ('[', _) => words.push("(".into()),
            (']', _) => words.push(")".into()),
            _ => words.push(character.into()),
        }
        goes_on = is_word;
    }
    words
}

/// What the parenthesis at the start holds, and what follows it.
pub fn enclosed(words: &[String]) -> (&[String], &[String]) {
    let mut depth = 0;
    let close = words.iter().position(|word| {
        depth += i32::from(word == "(") - i32::from(word == ")");
        depth == 0
    });
    let close = close.expect("the parenthesis closes");
    (&words[1..close], &words[close + 1..])
}

/// The pieces between the separators that lie outside parentheses.
pub fn pieces<'w>(words: &'w [String], separator: &str) -> Vec<&'w [String]> {
    let mut depth = 0;
    let splits = |word: &String| {
        depth += i32::from(word == "(") - i32::from(word == ")");
        depth == 0 && word == separator
    };
    words.split(splits).collect()
}

struct Reader {
    lines: std::iter::Peekable<std::vec::IntoIter<String>>,
    fortran: bool,
}

pub fn read(text: &str) -> HashMap<String, Procedure> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match lines.last_mut().filter(|last| last.ends_with(['&', '\\'])) {
            Some(last) => {
                *last = format!("{} {}", &last[..last.len() - 1], line.trim_start_matches("!$acc&"))
            }
            None => lines.push(line.into()),
        }
    }
    let mut reader =
        Reader { lines: lines.into_iter().peekable(), fortran: text.starts_with("module") };
    let mut procedures = HashMap::new();
    while let Some(line) = reader.lines.next() {
        let head = words(&line);
        if matches!(&*head[0], "void" | "subroutine" | "program") || line.starts_with("int main") {
            let list =
                if head[1] == "main" { Vec::new() } else { pieces(enclosed(&head[2..]).0, ",") };
            let parameters = list.iter().map(|it| it[it.len() - 1].clone()).collect();
            procedures.insert(head[1].clone(), Procedure { parameters, body: reader.list().0 });
        }
    }
    procedures
}

impl Reader {
    /// The statements up to the line that ends their block, and whether that is an `else`.
    fn list(&mut self) -> (Vec<Statement>, bool) {
        let mut list = Vec::new();
        loop {
            let line = self.lines.next().expect("the block ends");
            if line.starts_with('}')
                || ["end", "else", "!$acc end"].iter().any(|it| line.starts_with(it))
            {
                return (list, line.contains("else"));
            }
            list.push(self.statement(&line));
        }
    }

    fn statement(&mut self, line: &str) -> Statement {
        if let Some(directive) = line.strip_prefix("#pragma acc").or(line.strip_prefix("!$acc")) {
            let own = words(directive);
            let body = match &*own[0] {
                "data" if self.fortran => self.list().0,
                "data" | "parallel" => {
                    let next = self.lines.next().expect("a statement follows");
                    vec![self.statement(&next)]
                }
                _ => Vec::new(),
            };
            return Statement::Directive(own, body);
        }
        let own = words(&line.replace(';', ","));
        let own = own.strip_suffix(&[",".to_owned()]).unwrap_or(&own);
        self.compound(own)
    }

    fn compound(&mut self, own: &[String]) -> Statement {
        match &*own[0] {
            "{" => Statement::Block(self.list().0),
            "for" => {
                let head = pieces(enclosed(&own[1..]).0, ",");
                Statement::Loop(
                    head[1][0].clone(),
                    pieces(head[0], "=")[1].into(),
                    head[1][2..].into(),
                    self.list().0,
                )
            }
            "do" => {
                let bounds = pieces(&own[3..], ",");
                Statement::Loop(
                    own[1].clone(),
                    bounds[0].into(),
                    [bounds[1], &words("+ 1")].concat(),
                    self.list().0,
                )
            }
            "if" => match enclosed(&own[1..]) {
                (condition, [opening]) if opening == "{" || opening == "then" => {
                    let (then, has_else) = self.list();
                    Statement::If(
                        condition.into(),
                        then,
                        if has_else { self.list().0 } else { Vec::new() },
                    )
                }
                (condition, action) => Statement::If(
                    condition.into(),
                    vec![Statement::Simple(action.into())],
                    Vec::new(),
                ),
            },
            _ => Statement::Simple(own.into()),
        }
    }
}
