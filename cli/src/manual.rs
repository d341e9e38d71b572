//! The man page and the shell completions, made from the arguments' own definitions.

use crate::exit::Exit;
use crate::output::write_stdout;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the man page
    #[command(hide = true)]
    Man,
    /// Print the completions for a shell
    #[command(hide = true)]
    Completions { shell: clap_complete::Shell },
}

pub fn run(command: &Command, mut definition: clap::Command) -> anyhow::Result<Exit> {
    let mut text = Vec::new();
    match command {
        Command::Man => clap_mangen::Man::new(definition).render(&mut text)?,
        Command::Completions { shell } => {
            clap_complete::generate(*shell, &mut definition, "acctune", &mut text)
        }
    }
    write_stdout(&text).map(|()| Exit::Done)
}
