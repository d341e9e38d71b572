//! Writing an `acctune.toml` that holds a project, and explains the other keys.

use std::fmt::Write;

use super::config::VERSION;
use super::{Builder, Project, spelling};

/// A key with its explanation: set if there is a value, and otherwise shown by an example.
fn key(out: &mut String, name: &str, value: Option<toml::Value>, example: &str, about: &str) {
    let setting = match value {
        Some(value) => format!("{name} = {value}"),
        None => format!("# {name} = {example}"),
    };
    let about: String = about.lines().map(|line| format!("# {line}\n")).collect();
    let _ = writeln!(out, "\n{about}{setting}");
}

fn list(items: impl IntoIterator<Item = String>) -> Option<toml::Value> {
    Some(Vec::from_iter(items.into_iter().map(|item| spelling::escape(&item))))
        .filter(|items| !items.is_empty())
        .map(Into::into)
}

impl Project {
    /// The text of an `acctune.toml` for the root, which resolves to this project.
    pub fn config_text(&self) -> String {
        let mut text =
            format!("# How acctune builds and runs this project.\nversion = {VERSION}\n");
        self.write_commands(&mut text);
        self.write_files(&mut text);
        text += "\n[answer]\n# By default the answer is the exit status, stdout and the files that the \
                 program writes,\n# less timers, rates and dates.\n";
        self.write_answer(&mut text);
        text += "\n[env]\n# Variables for the build and the run.\n# OMP_NUM_THREADS = \"1\"\n";
        text
    }

    fn write_commands(&self, out: &mut String) {
        let sources = match &self.builder {
            Builder::Recipe(recipe) => recipe.units.iter().map(|unit| &unit.path).collect(),
            Builder::Command(_) => Vec::new(),
        };
        let sources = list(sources.iter().map(|path| path.to_string_lossy().into_owned()));
        let about = "Without `build`: the files that acctune compiles.\n\
                     With it: the only files or folders whose kernels are tuned.";
        key(out, "sources", sources, r#"["src"]"#, about);
        let about =
            "A shell command. It runs in a copy of this folder, and must switch OpenACC on.";
        key(out, "build", self.build_command().map(Into::into), r#""make""#, about);
        let about = "Needed if the build makes several programs, or the program takes a launcher.";
        key(out, "run", self.run.clone().map(Into::into), r#""mpirun -n 2 ./app""#, about);
        let about = "The program's arguments. Choose a run that is short, on data of real size.";
        key(out, "args", list(self.given_args.clone()), r#"["--steps", "10"]"#, about);
        let about = "A name on PATH, or a path.";
        key(out, "compiler", self.compiler.clone().map(Into::into), r#""gcc-12""#, about);
        // Paths in flags were made absolute, and this file may move with its folder.
        let root = self.root.to_string_lossy();
        let flags = self.flags.iter().map(|flag| match flag.split_once(&*root) {
            Some((option @ ("" | "-I" | "-L"), rest))
                if rest.is_empty() || rest.starts_with('/') =>
            {
                format!("{option}.{rest}")
            }
            _ => flag.clone(),
        });
        key(out, "flags", list(flags), r#"["-DN=4096"]"#, "Added to each call of the compiler.");
    }

    fn write_files(&self, out: &mut String) {
        if !self.whole_folder {
            let about = "Files or folders that the program reads, and whose names it computes.";
            key(out, "inputs", None, r#"["data"]"#, about);
        }
        key(
            out,
            "exclude",
            None,
            r#"["doc/", "*.mp4"]"#,
            "Left out of the copy, as in .gitignore.",
        );
        let about = "Linked into the copy instead of copied. A write to these reaches your files.";
        key(out, "read_only", None, r#"["input/*.nc"]"#, about);
    }

    fn write_answer(&self, out: &mut String) {
        key(out, "files", None, r#"["result.dat"]"#, "Only these files; [] for none.");
        key(out, "include", None, r#"['^energy']"#, "Only the lines that match one of these.");
        key(out, "ignore", None, r#"['^seed']"#, "Not the lines that match one of these.");
        let about = "The relative difference allowed in floating-point values.";
        key(out, "tolerance", self.answer.tolerance.map(Into::into), "1e-6", about);
        let about = "Decides instead, by its exit status. It reads the program's stdout on stdin.";
        key(out, "check", self.answer.check.clone().map(Into::into), r#""grep -q PASSED""#, about);
    }
}
