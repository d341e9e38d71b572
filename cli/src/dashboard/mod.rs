//! The dashboard, live and through `show`.

mod applier;
mod live;
mod show;

use crate::exit::Exit;
use crate::output::Output;

pub use acctune_tui::{Control, is_available};
pub use live::live;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Open the dashboard on a saved run, or follow one that is still going
    Show(show::Arguments),
}

pub fn run(command: Command, output: Output) -> anyhow::Result<Exit> {
    match command {
        Command::Show(arguments) => show::run(&arguments, output),
    }
}
