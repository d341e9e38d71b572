//! What every stage of a run works with: the project, the options, the journal and the executor.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use acctune_results::DeviceKind;
use acctune_toolchain::{BuildOptions, Compiler, Overlay, Project, Target, find_compilers};

use crate::cluster::Slurm;
use crate::executor::{
    Builder, Built, Executor, Local, Observed, PLAYBACK_VARIABLE, Playback, RECORD_VARIABLE,
    Recording, WholeRun,
};
use crate::gpu::Assembly;
use crate::machine::Machine;
use crate::proven::Proven;
use crate::record::Recorder;
use crate::{Controls, Error, RunOptions};

pub struct Context<'a> {
    pub project: &'a Project,
    pub options: &'a RunOptions,
    pub controls: &'a Controls,
    pub recorder: &'a Recorder<'a>,
    pub executor: Box<dyn Executor + 'a>,
    pub builder: Builder,
    pub proof: Proven,
    compilers: OnceLock<Vec<Compiler>>,
}

impl<'a> Context<'a> {
    pub fn new(
        project: &'a Project,
        options: &'a RunOptions,
        controls: &'a Controls,
        recorder: &'a Recorder<'a>,
    ) -> Result<Self, Error> {
        let builder = |machine: Option<&Machine>| {
            let target = machine.map_or(Target::Host, Machine::target);
            Builder::new(project, recorder.folder(), target, options.jobs)
        };
        let on_gpu = options.device == DeviceKind::Gpu;
        let file = |variable| std::env::var_os(variable).filter(|_| on_gpu).map(PathBuf::from);
        let (builder, executor): (_, Box<dyn Executor>) = if let Some(path) =
            file(PLAYBACK_VARIABLE)
        {
            // What is built never runs, so any compiler with OpenACC will do.
            (builder(None)?, Box::new(Playback::open(&path, options.rank)?))
        } else if let Some(slurm) = Slurm::open(options, recorder)? {
            let builder = builder(slurm.machine())?;
            slurm.check_shared(builder.folder())?;
            (builder, Box::new(slurm))
        } else {
            let machine = on_gpu.then(|| Machine::find(options.agent, options.rank)).transpose()?;
            let recording = file(RECORD_VARIABLE).zip(machine.as_ref());
            let recording = recording.map(|(path, it)| Recording::append_to(path, it.gpu()));
            (builder(machine.as_ref())?, Box::new(Local::new(machine, recording.transpose()?)))
        };
        Ok(Self {
            project,
            options,
            controls,
            recorder,
            executor,
            builder,
            proof: Proven::default(),
            compilers: OnceLock::new(),
        })
    }

    /// None under `--device host`.
    pub fn machine(&self) -> Option<&Machine> {
        self.executor.machine()
    }

    /// All that are installed.
    pub fn compilers(&self) -> &[Compiler] {
        self.compilers.get_or_init(find_compilers)
    }

    /// `name` says which variants the overlay holds, in words that are the same in every run. The
    /// inner error is the log of a build that failed.
    pub fn build(
        &self,
        name: &str,
        overlay: &Overlay,
        options: &BuildOptions,
    ) -> Result<Result<Built<'_>, String>, Error> {
        self.builder.build(name, overlay, options)
    }

    /// Runs a build to its end, timing its kernels if there is a GPU.
    pub fn run(
        &self,
        built: &mut Built,
        assembly: Option<Assembly>,
        patience: Option<Duration>,
    ) -> Result<Observed, Error> {
        let run = WholeRun { built, on_host: false, assembly };
        self.executor.run(&self.builder, vec![run], patience)?.remove(0)
    }

    /// Runs each build once. On a cluster they are one job array.
    pub fn run_each<'r, 'b: 'r>(
        &self,
        builds: impl IntoIterator<Item = &'r mut Built<'b>>,
        patience: Option<Duration>,
    ) -> Result<Vec<Result<Observed, Error>>, Error> {
        let run = |built| WholeRun { built, on_host: false, assembly: None };
        self.executor.run(&self.builder, builds.into_iter().map(run).collect(), patience)
    }
}
