//! Reading `acctune.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::answer::Spec;
use crate::error::IoContext;
use crate::{Error, Result};

pub const CONFIG_FILE: &str = "acctune.toml";

/// The version of the format that this release writes.
pub(super) const VERSION: i64 = 1;

const KEYS: [&str; 12] = [
    "version",
    "sources",
    "build",
    "run",
    "args",
    "compiler",
    "flags",
    "inputs",
    "exclude",
    "read_only",
    "env",
    "answer",
];
const ANSWER_KEYS: [&str; 7] =
    ["stdout", "stderr", "files", "include", "ignore", "tolerance", "check"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Config {
    pub sources: Vec<PathBuf>,
    pub build: Option<String>,
    pub run: Option<String>,
    pub args: Vec<String>,
    pub compiler: Option<String>,
    pub flags: Option<Flags>,
    pub inputs: Vec<PathBuf>,
    pub exclude: Vec<String>,
    pub read_only: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub answer: Spec,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "flags must be a string or a list of strings")]
pub(super) enum Flags {
    Line(String),
    Words(Vec<String>),
}

impl Flags {
    pub fn words(self) -> Result<Vec<String>> {
        match self {
            Self::Words(words) => Ok(words),
            Self::Line(line) => shlex::split(&line).ok_or_else(|| {
                Error::input(format!("the flags `{line}` leave a quote open; close it"))
            }),
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = acctune_text::read(path, acctune_text::SETTINGS_BYTES).cannot("read", path)?;
        Self::parse(&text).map_err(|why| Error::input(format!("{}: {why}", path.display())))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let syntax = |error: toml::de::Error| error.to_string().trim_end().to_owned();
        let table: toml::Table = toml::from_str(text).map_err(syntax)?;
        match table.get("version").map(toml::Value::as_integer) {
            None | Some(Some(VERSION)) => {}
            Some(Some(version)) if version > VERSION => {
                return Err(format!("version {version} is from a later acctune; upgrade acctune"));
            }
            Some(_) => return Err(format!("write `version = {VERSION}`")),
        }
        check_keys(&table, &KEYS, &ANSWER_KEYS, "under [answer]")?;
        if let Some(answer) = table.get("answer").and_then(toml::Value::as_table) {
            check_keys(answer, &ANSWER_KEYS, &KEYS, "above the first [table]")?;
        }
        if let Some(env) = table.get("env").and_then(toml::Value::as_table)
            && let Some(key) = env.keys().find(|key| KEYS.contains(&key.as_str()))
        {
            return Err(format!("`{key}` is under [env]; move it above the first [table]"));
        }
        toml::from_str(text).map_err(syntax)
    }
}

fn check_keys(
    table: &toml::Table,
    known: &[&str],
    misplaced: &[&str],
    their_place: &str,
) -> Result<(), String> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) else { return Ok(()) };
    if misplaced.contains(&key.as_str()) {
        return Err(format!("`{key}` belongs {their_place}; move it there"));
    }
    Err(match acctune_text::suggest(key, known) {
        Some(name) => format!("unknown key `{key}`; did you mean `{name}`?"),
        None => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
    })
}
