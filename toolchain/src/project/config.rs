//! Reading `acctune.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::spelling::{self, NO_BREAK_SPACES};
use crate::answer::Spec;
use crate::error::IoContext;
use crate::{Error, Result};

pub const CONFIG_FILE: &str = "acctune.toml";

/// The version of the format that this release writes.
pub(super) const VERSION: i64 = 1;

const KEYS: [&str; 13] = [
    "version",
    "sources",
    "build",
    "run",
    "args",
    "input_args",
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
    #[serde(deserialize_with = "spelling::paths")]
    pub sources: Vec<PathBuf>,
    pub build: Option<String>,
    pub run: Option<String>,
    #[serde(deserialize_with = "spelling::words")]
    pub args: Vec<String>,
    #[serde(deserialize_with = "spelling::lines")]
    pub input_args: Vec<Vec<String>>,
    pub compiler: Option<String>,
    #[serde(deserialize_with = "spelling::words")]
    pub flags: Vec<String>,
    #[serde(deserialize_with = "spelling::paths")]
    pub inputs: Vec<PathBuf>,
    #[serde(deserialize_with = "spelling::items")]
    pub exclude: Vec<String>,
    #[serde(deserialize_with = "spelling::items")]
    pub read_only: Vec<String>,
    #[serde(deserialize_with = "spelling::variables")]
    pub env: BTreeMap<String, String>,
    pub answer: Spec,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = acctune_text::read(path, acctune_text::SETTINGS_BYTES).cannot("read", path)?;
        Self::parse(&text).map_err(|why| Error::input(format!("{}: {why}", path.display())))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let syntax = |error: toml::de::Error| error.to_string().trim_end().to_owned();
        // TOML refuses a no-break space around `=`, where an ordinary one is clearly meant.
        let plain = text.replace(NO_BREAK_SPACES, " ");
        let text = if toml::from_str::<toml::Table>(text).is_ok() { text } else { &plain };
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
        for key in
            table.get("env").and_then(toml::Value::as_table).into_iter().flat_map(|it| it.keys())
        {
            if KEYS.contains(&key.as_str()) {
                return Err(format!("`{key}` is under [env]; move it above the first [table]"));
            } else if ANSWER_KEYS.contains(&key.as_str()) {
                return Err(format!("`{key}` is under [env]; move it under [answer]"));
            }
        }
        let mut config: Self = toml::from_str(text).map_err(syntax)?;
        config.compiler = config.compiler.as_deref().map(spelling::expand);
        for command in [&mut config.build, &mut config.run, &mut config.answer.check] {
            *command = command.take().map(|command| command.replace(NO_BREAK_SPACES, " "));
        }
        Ok(config)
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
