//! Writing an `acctune.toml` that holds a project, and explains the other keys.

use std::fmt::Write;

use super::config::VERSION;
use super::{Builder, Project, ProjectOptions, quoted, spelling};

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
        key(out, "args", list(self.given_args[0].clone()), r#"["--steps", "10"]"#, about);
        let about =
            "The arguments of further runs. The patch must be right on each, and good on all.";
        // An input of no arguments has no other place.
        let in_args = usize::from(!self.given_args[0].is_empty() || self.given_args.len() == 1);
        let others = list(self.input_lines().into_iter().skip(in_args));
        key(out, "input_args", others, r#"["--size 480", "--size 1920"]"#, about);
        let about = "A name on PATH, or a path.";
        key(out, "compiler", self.compiler.clone().map(Into::into), r#""gcc-12""#, about);
        key(
            out,
            "flags",
            list(self.portable_flags()),
            r#"["-DN=4096"]"#,
            "Added to each call of the compiler.",
        );
    }

    /// Options that name this project again in its root, wherever that lies by then. They leave out the
    /// program's arguments.
    pub fn options(&self) -> ProjectOptions {
        let file = self.config_file.as_ref().and_then(|file| file.file_name());
        let units = match &self.builder {
            Builder::Recipe(recipe) => &recipe.units[..],
            Builder::Command(_) => &[],
        };
        let units = units.iter().map(|unit| unit.path.clone());
        ProjectOptions {
            paths: [file.unwrap_or(".".as_ref()).into()].into_iter().chain(units).collect(),
            build: self.build_command().map(Into::into),
            run: self.run.clone(),
            compiler: self.compiler.clone(),
            flags: Some(quoted(&self.portable_flags())).filter(|line| !line.is_empty()),
            tolerance: self.answer.tolerance,
            check: self.answer.check.clone(),
            ..ProjectOptions::default()
        }
    }

    fn portable_flags(&self) -> Vec<String> {
        // Paths in flags were made absolute, and the project may move.
        let root = self.root.to_string_lossy();
        let flags = self.flags.iter().map(|flag| match flag.split_once(&*root) {
            Some((option @ ("" | "-I" | "-L"), rest))
                if rest.is_empty() || rest.starts_with('/') =>
            {
                format!("{option}.{rest}")
            }
            _ => flag.clone(),
        });
        flags.collect()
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
