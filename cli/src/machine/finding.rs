//! One line of `acctune doctor`.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What was checked, such as `gpu` or `cupti`.
    pub name: &'static str,
    pub status: Status,
    /// What was found, and the cure unless all is well.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Tuning works, with less than it could have.
    Warning,
    /// Tuning on a GPU cannot work.
    Error,
}

impl Status {
    pub fn of(self, name: &'static str, message: impl ToString) -> Finding {
        Finding { name, status: self, message: message.to_string() }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}
