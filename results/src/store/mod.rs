//! Reports and journals on disk.

mod finite;
mod history;
mod journal;
mod lock;
pub(crate) mod origin;
mod report;
mod validate;

pub use history::{Age, bring_back_previous};
pub use journal::{Journal, JournalReader};
pub use lock::FolderLock;
pub(crate) use report::folder_of;
pub use report::write_atomically;

/// The names of the files in an output folder.
pub const JOURNAL_FILE: &str = "journal.jsonl";
pub const REPORT_FILE: &str = "report.json";
pub const PATCH_FILE: &str = "best.patch";

/// Some editors put this before UTF-8.
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
