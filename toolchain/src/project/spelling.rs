//! Values of `acctune.toml` as people write them: one word for a list, a number for a word, `~` and
//! `$HOME` for what a shell would make of them.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// `~` where a path starts, a variable, or `$$` before what would be one.
static EXPANDED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^(?:-[IL])?|[=:])~(/|$)|\$(\$?)(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})").unwrap()
});

/// A variable that is not set stays as it is written, as the linker's `$ORIGIN` must.
pub(super) fn expand(word: &str) -> String {
    let replace = |found: &Captures| {
        let value = match found.get(4).or(found.get(5)) {
            Some(_) if !found[3].is_empty() => Some(found[0][1..].to_owned()),
            Some(name) => env::var(name.as_str()).ok(),
            None => env::var("HOME").ok().map(|home| format!("{}{home}{}", &found[1], &found[2])),
        };
        value.unwrap_or_else(|| found[0].to_owned())
    };
    EXPANDED.replace_all(word, replace).into_owned()
}

/// The text of which [`expand`] makes `word`, but for a `~`, which has no other spelling.
pub(super) fn escape(word: &str) -> String {
    let replace = |found: &Captures| match found.get(3) {
        Some(_) => format!("${}", &found[0]),
        None => found[0].to_owned(),
    };
    EXPANDED.replace_all(word, replace).into_owned()
}

/// Splits as a shell would, and at a no-break space too, which comes with text from a web page.
pub(super) fn split(line: &str) -> Result<Vec<String>, String> {
    shlex::split(&line.replace(NO_BREAK_SPACES, " "))
        .ok_or_else(|| format!("`{line}` leaves a quote open; close it"))
}

pub(super) const NO_BREAK_SPACES: [char; 2] = ['\u{A0}', '\u{202F}'];

#[derive(Deserialize)]
#[serde(untagged, expecting = "write a string or a number")]
enum Word {
    Text(String),
    Whole(i64),
    Real(f64),
}

impl Word {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Whole(number) => number.to_string(),
            Self::Real(number) => format!("{number:?}"),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "write a string, or a list of strings such as [\"a\", \"b\"]")]
enum Words {
    One(Word),
    List(Vec<Word>),
}

/// One item, or a list of them, each taken as it is.
pub(crate) fn items<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(match Words::deserialize(from)? {
        Words::One(word) => vec![word.text()],
        Words::List(words) => words.into_iter().map(Word::text).collect(),
    })
}

pub(crate) fn some_items<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Vec<String>>, D::Error> {
    items(from).map(Some)
}

pub(super) fn paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
    Ok(items(from)?.iter().map(|path| expand(path).into()).collect())
}

/// A command line, or a list of its words.
pub(super) fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let words = match Words::deserialize(from)? {
        Words::One(line) => split(&line.text()).map_err(D::Error::custom)?,
        Words::List(words) => {
            let words = words.into_iter().map(Word::text);
            words
                .flat_map(|word| Vec::from_iter(word.split(NO_BREAK_SPACES).map(String::from)))
                .collect()
        }
    };
    Ok(words.iter().map(|word| expand(word)).collect())
}

/// Command lines, each split into its words.
pub(super) fn lines<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Vec<String>>, D::Error> {
    let words = |line: &String| {
        Ok(split(line).map_err(D::Error::custom)?.iter().map(|it| expand(it)).collect())
    };
    items(from)?.iter().map(words).collect()
}

pub(super) fn variables<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let table = BTreeMap::<String, Word>::deserialize(from)?;
    Ok(table.into_iter().map(|(name, value)| (name, expand(&value.text()))).collect())
}

#[test]
fn the_home_folder_and_variables_are_expanded_unless_escaped_or_unset() {
    let home = env::var("HOME").unwrap();
    for (word, expanded) in [
        ("~/a", format!("{home}/a")),
        ("-I~/a", format!("-I{home}/a")),
        ("a:${HOME}/b:$HOME", format!("a:{home}/b:{home}")),
        ("$$HOME a~ $5", "$HOME a~ $5".into()),
        ("-Wl,-rpath,$ORIGIN", "-Wl,-rpath,$ORIGIN".into()),
    ] {
        assert_eq!(expand(word), expanded);
    }
    assert_eq!(expand(&escape("a $HOME ${HOME} $")), "a $HOME ${HOME} $");
}
