//! Reads the top level of a PTX object: its kernels, functions and variables, and what each uses.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A kernel in a PTX object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// As the compiler was given it. Empty where the program was built without `-g1` or more.
    pub file: String,
    /// The line of the region's directive, or a line near it in the region; 0 if unknown.
    pub line: u32,
    /// Every line of `file` that the kernel has code for, in rising order. Those of inlined routines
    /// are among them.
    pub lines: Vec<u32>,
}

/// The kernels that a PTX object defines, in its order.
pub fn entries(ptx: &str) -> Vec<Entry> {
    let object = Object::parse(ptx);
    object.entries().map(|item| locate(item, &object.files)).collect()
}

/// Whether the object defines a variable of the user's that kernels can write, as `declare create`
/// makes. The runtime's own variables, such as its reduction lock, do not count.
pub fn has_mutable_globals(ptx: &str) -> bool {
    // The objects of GCC's libraries are built from these folders, and name their sources. The one
    // that holds newlib's `_impure_data` names none from GCC 13 on, so its variables go by name.
    const LIBRARIES: [&str; 4] = ["/newlib/", "/libgcc/", "/libgomp/", "/libgfortran/"];
    const RUNTIME: [&str; 6] =
        ["__reduction_lock", "__nvptx_", "__gomp_", "__exitval_ptr", "_impure_", "impure_data"];
    let object = Object::parse(ptx);
    let is_library = object.entries().next().is_none()
        && object.files.values().any(|file| LIBRARIES.iter().any(|name| file.contains(name)));
    !is_library
        && object.items.iter().any(|item| {
            item.kind == Kind::Global
                && item.defines
                && !RUNTIME.iter().any(|name| item.name.starts_with(name))
        })
}

/// The PTX objects in an executable or shared library that GCC built.
pub fn embedded_ptx(executable: &[u8]) -> Vec<&str> {
    let strings = executable.split(|&byte| byte == 0).filter(|bytes| bytes.len() > 32);
    let strings = strings.filter_map(|bytes| str::from_utf8(bytes).ok());
    strings
        .filter(|text| {
            let mut lines = text.lines().map(str::trim);
            let first = lines.find(|line| !line.is_empty() && !line.starts_with("//"));
            first.is_some_and(|line| line.starts_with(".version")) && text.contains(".target")
        })
        .collect()
}

/// GCC gives a kernel's return the place of the directive.
fn locate(item: &Item<'_>, files: &HashMap<u32, &str>) -> Entry {
    let mut places = Vec::new();
    let mut at_return = None;
    for line in item.text.lines().map(str::trim) {
        if let Some(rest) = line.strip_prefix(".loc") {
            let mut numbers = rest.split_whitespace().map(str::parse::<u32>);
            if let (Some(Ok(file)), Some(Ok(line @ 1..))) = (numbers.next(), numbers.next()) {
                places.push((file, line));
            }
        } else if line == "ret;" {
            at_return = places.last().copied();
        }
    }
    let name = item.name.to_owned();
    let Some((file, line)) = at_return.or(places.last().copied()) else {
        return Entry { name, ..Entry::default() };
    };
    let lines: BTreeSet<_> = places.iter().filter(|at| at.0 == file).map(|at| at.1).collect();
    let file = files.get(&file).copied().unwrap_or_default().to_owned();
    Entry { name, file, line, lines: lines.into_iter().collect() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Entry,
    Function,
    Global,
    Constant,
    Shared,
    /// Anything else, such as `.version`. Every part of a split object repeats it.
    Directive,
}

/// One top-level statement.
#[derive(Debug)]
pub(crate) struct Item<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub text: &'a str,
    /// The length of a leading `.visible`, `.weak`, `.common` or `.extern`.
    pub linkage: usize,
    /// False for a mere declaration.
    pub defines: bool,
    /// Where a function's body or a variable's initial value starts in `text`.
    pub body: Option<usize>,
    /// Where `text` names a symbol, the item's own name among them.
    pub mentions: Vec<Range<usize>>,
}

impl Item<'_> {
    pub fn is_visible(&self) -> bool {
        self.linkage > 0
    }
}

#[derive(Debug, Default)]
pub(crate) struct Object<'a> {
    pub items: Vec<Item<'a>>,
    pub files: HashMap<u32, &'a str>,
}

impl<'a> Object<'a> {
    /// Never fails: what is malformed is passed on for `ptxas` to refuse.
    pub fn parse(ptx: &'a str) -> Self {
        let mut object = Self::default();
        let mut rest = skip_blanks(ptx);
        while !rest.is_empty() {
            let line = rest.lines().next().unwrap_or(rest);
            let word = line.split_whitespace().next().unwrap_or_default();
            let length = match word {
                ".file" => {
                    let number = line.split_whitespace().nth(1).and_then(|n| n.parse().ok());
                    object.files.extend(number.zip(line.split('"').nth(1)));
                    line.len()
                }
                ".version" | ".target" | ".address_size" => {
                    object.items.push(read_item(line));
                    line.len()
                }
                _ => {
                    let item = read_item(rest);
                    let length = item.text.len();
                    if word != ".section" {
                        object.items.push(item);
                    }
                    length
                }
            };
            rest = skip_blanks(&rest[length..]);
        }
        object
    }

    pub fn entries(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| item.kind == Kind::Entry && item.defines)
    }
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match comment_length(text.as_bytes()) {
            0 => return text,
            length => text = &text[length..],
        }
    }
}

fn comment_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'/', b'/', ..] => line_length(bytes),
        [b'/', b'*', rest @ ..] => {
            rest.windows(2).position(|pair| pair == b"*/").map_or(bytes.len(), |at| at + 4)
        }
        _ => 0,
    }
}

fn line_length(bytes: &[u8]) -> usize {
    bytes.iter().position(|&byte| byte == b'\n').unwrap_or(bytes.len())
}

fn word_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    while let Some(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$') = bytes.get(length) {
        length += 1;
    }
    length
}

/// Reads the statement at the start of `text`, which is not empty.
fn read_item(text: &str) -> Item<'_> {
    let bytes = text.as_bytes();
    let mut item = Item {
        kind: Kind::Directive,
        name: "",
        text,
        linkage: 0,
        defines: false,
        body: None,
        mentions: Vec::new(),
    };
    let (mut at, mut braces, mut parentheses) = (0, 0_u32, 0_u32);
    let (mut is_code, mut is_alias, mut expects_opcode) = (false, false, false);
    while at < bytes.len() {
        let start = at;
        at += 1;
        match bytes[start] {
            b'/' => at = start + comment_length(&bytes[start..]).max(1),
            b'"' => at += bytes[at..].iter().position(|&byte| byte == b'"').map_or(0, |n| n + 1),
            b'%' | b'0'..=b'9' => at = start + word_length(&bytes[start..]),
            b'.' => {
                at = start + word_length(&bytes[start..]);
                match &text[start..at] {
                    // These end with their line and not with a semicolon.
                    ".loc" | ".file" if braces > 0 => at += line_length(&bytes[at..]),
                    _ if item.kind != Kind::Directive => expects_opcode = false,
                    ".visible" | ".weak" | ".common" | ".extern" if start == 0 => item.linkage = at,
                    ".entry" => item.kind = Kind::Entry,
                    ".func" => item.kind = Kind::Function,
                    ".alias" => (item.kind, is_alias) = (Kind::Function, true),
                    ".global" => item.kind = Kind::Global,
                    ".const" => item.kind = Kind::Constant,
                    ".shared" => item.kind = Kind::Shared,
                    _ => {}
                }
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' => {
                at = start + word_length(&bytes[start..]);
                // An opcode can share its name with a function: `exit`, `abs`, `sqrt`.
                if !std::mem::take(&mut expects_opcode) && item.kind != Kind::Directive {
                    if item.name.is_empty() && parentheses == 0 {
                        item.name = &text[start..at];
                    }
                    item.mentions.push(start..at);
                }
            }
            b'(' => parentheses += 1,
            b')' => parentheses = parentheses.saturating_sub(1),
            b'=' if item.body.is_none() => item.body = Some(start),
            b'{' => {
                if item.body.is_none() {
                    (item.body, is_code) = (Some(start), true);
                }
                braces += 1;
                expects_opcode = is_code;
            }
            b'}' => {
                braces = braces.saturating_sub(1);
                if braces == 0 && is_code {
                    break;
                }
            }
            b';' if braces == 0 => break,
            b';' => expects_opcode = true,
            b':' => expects_opcode = is_code && bytes.get(at).is_some_and(u8::is_ascii_whitespace),
            _ => {}
        }
    }
    item.text = &text[..at];
    item.defines = match item.kind {
        Kind::Entry | Kind::Function => is_code || is_alias,
        Kind::Directive => false,
        _ => !text.starts_with(".extern"),
    };
    item
}
