//! The GPUs that a run measures on, and the CUDA tools that go with them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use acctune_cuda::{Assembler, Settings, Version};
use acctune_process::{Command, Finished};
use acctune_profiler::{Gpu, Injection};
use acctune_results::{Device, DeviceKind, Toolchain};
use acctune_spaces::DeviceLimits;
use acctune_toolchain::{Capabilities, Target};
use acctune_wire::Setup;

use crate::Error;
use crate::gpu::{Assembly, Execution, GpuLock, Launcher, RunTrace};

pub struct Machine {
    /// The first is the GPU that programs take by default. The others are idle, and of its model.
    locks: Vec<GpuLock>,
    /// None for the GPU of a compute node, on which only a worker starts programs.
    injection: Option<Injection>,
    cache: PathBuf,
    assemblers: OnceLock<Vec<Assembler>>,
    rank: u32,
    /// How many processes of others hold the first GPU.
    pub intruders: u32,
}

impl Machine {
    pub fn find(agent: &[u8], rank: u32) -> Result<Self, Error> {
        let gpus = acctune_profiler::find_gpus()?;
        let first = gpus[0].clone();
        let (major, minor) = first.newest_cuda();
        let cupti = acctune_cuda::choose_cupti(Version::new(major, minor))?.path;
        let agent = acctune_profiler::unpack_agent(agent).map_err(Error::Unpack)?;
        let users = |gpu: &Gpu| acctune_profiler::other_users(gpu).unwrap_or(0);
        let usable = gpus
            .into_iter()
            .filter(|gpu| *gpu == first || (gpu.name == first.name && users(gpu) == 0));
        let home_cache = || std::env::home_dir().map(|home| home.join(".cache"));
        let caches = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let caches = caches.filter(|folder| folder.is_absolute()).or_else(home_cache);
        let cache = caches.map(|folder| folder.join("acctune/cubins"));
        let cache = cache.filter(|folder| std::fs::create_dir_all(folder).is_ok());
        Ok(Self {
            locks: usable.map(GpuLock::new).collect(),
            cache: cache.unwrap_or_else(|| agent.with_file_name("cubins")),
            injection: Some(Injection { agent, cupti }),
            assemblers: OnceLock::new(),
            rank,
            intruders: users(&first),
        })
    }

    /// Stands for a compute node.
    pub fn elsewhere(gpu: Gpu, intruders: u32, rank: u32) -> Self {
        let (injection, cache, assemblers) = Default::default();
        Self { locks: vec![GpuLock::new(gpu)], injection, cache, assemblers, rank, intruders }
    }

    pub fn gpu(&self) -> &Gpu {
        &self.locks[0].gpu
    }

    pub fn gpus(&self) -> usize {
        self.locks.len()
    }

    /// For programs of such a compiler on one of the GPUs.
    pub fn launcher(&self, gpu: usize, capabilities: Capabilities) -> Launcher<'_> {
        Launcher {
            lock: &self.locks[gpu % self.locks.len()],
            injection: self.injection.as_ref().expect("the GPU is in this machine"),
            cache: &self.cache,
            rank: self.rank,
            links_ptx: capabilities.links_ptx,
        }
    }

    /// Runs a program to its end, and times its kernels.
    pub fn trace(
        &self,
        command: Command,
        capabilities: Capabilities,
        assembly: Option<Assembly>,
        patience: Option<Duration>,
    ) -> Result<(Finished, RunTrace), Error> {
        let setup = Setup { trace: true, ..Setup::default() };
        let execution = self.launcher(0, capabilities).start(command, setup, assembly)?;
        execution.finish(patience.unwrap_or(Duration::MAX))
    }

    /// Starts a trial build on one of the GPUs.
    pub fn start_trial(
        &self,
        gpu: usize,
        capabilities: Capabilities,
        mut command: Command,
        setup: Setup,
    ) -> Result<Execution<'_>, Error> {
        let launcher = self.launcher(gpu, capabilities);
        if launcher.lock.gpu != *self.gpu() {
            command = command.env("CUDA_VISIBLE_DEVICES", &launcher.lock.gpu.uuid);
        }
        launcher.start(command, setup, self.usual_assembly(capabilities))
    }

    fn cuda(&self) -> Version {
        Version::new(self.gpu().cuda.0, self.gpu().cuda.1)
    }

    /// Those whose output the driver can load, newest first.
    pub fn assemblers(&self) -> &[Assembler] {
        self.assemblers.get_or_init(|| {
            let mut found = acctune_cuda::find_assemblers();
            found.retain(|assembler| assembler.suits(self.cuda(), self.gpu().compute_capability));
            found
        })
    }

    /// How to assemble with those settings; `None` if that CUDA version is not here. The default
    /// version is the driver's, since only that gives the code that a plain run gets.
    pub fn assembling(&self, toolchain: &Toolchain) -> Option<Settings> {
        let version = toolchain.cuda.clone().unwrap_or_else(|| self.cuda().to_string());
        let assembler =
            self.assemblers().iter().find(|assembler| assembler.version.to_string() == version)?;
        Some(Settings {
            max_registers: toolchain.max_registers,
            opt_level: toolchain.opt_level,
            ..Settings::new(assembler.clone())
        })
    }

    /// Assembles each of the named kernels its own way, and all others as the driver would.
    pub fn assembly(&self, kernels: Vec<(String, Settings)>) -> Option<Assembly> {
        let nearest = || {
            Some(Settings::new(self.assemblers().first()?.clone())).filter(|_| !kernels.is_empty())
        };
        let usual = self.assembling(&Toolchain::default()).or_else(nearest)?;
        Some(Arc::new(move |symbol| {
            kernels.iter().find(|(name, _)| name == symbol).map_or(&usual, |(_, own)| own).clone()
        }))
    }

    /// Assembles all kernels as the driver would, if such a compiler leaves that to the driver.
    pub fn usual_assembly(&self, capabilities: Capabilities) -> Option<Assembly> {
        capabilities.links_ptx.then(|| self.assembly(Vec::new())).flatten()
    }

    /// Does `run`, and meanwhile assembles the kernels in its binary. They are then in the cache by
    /// the time that the program has started and asks for them; if not, they are assembled then.
    pub fn assembling_ahead<T>(
        &self,
        binaries: Vec<PathBuf>,
        assembly: Option<Assembly>,
        run: impl FnOnce() -> T,
    ) -> T {
        // Of several, some may not be run, and assembling those would disturb the one that is timed.
        let (Some(assembly), [binary]) = (assembly, &binaries[..]) else { return run() };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                if let Ok(binary) = std::fs::read(binary) {
                    let objects = acctune_cuda::embedded_ptx(&binary);
                    let arch = self.gpu().compute_capability;
                    _ = acctune_cuda::assemble(&objects, arch, &*assembly, None, &self.cache);
                }
            });
            run()
        })
    }

    /// Runs a program that is already built, and keeps it from falling back to the host.
    pub fn command(&self, words: &[String]) -> Command {
        let command =
            Command::new(words.first().map_or("", String::as_str)).args(words.iter().skip(1));
        self.target().confine(command)
    }

    pub fn target(&self) -> Target {
        Target::Gpu { compute_capability: self.gpu().compute_capability }
    }

    pub fn limits(&self) -> DeviceLimits {
        let gpu = self.gpu();
        DeviceLimits {
            multiprocessors: gpu.multiprocessors,
            max_threads_per_gang: gpu.limits.threads_per_block,
            max_threads_per_multiprocessor: gpu.limits.threads,
            max_gangs_per_multiprocessor: gpu.limits.blocks,
        }
    }

    pub fn device(&self) -> Device {
        let gpu = self.gpu();
        Device {
            kind: DeviceKind::Gpu,
            name: gpu.name.clone(),
            compute_capability: Some(format!(
                "{}.{}",
                gpu.compute_capability.0, gpu.compute_capability.1
            )),
            multiprocessors: Some(gpu.multiprocessors),
            driver: gpu.driver.clone(),
            cuda: Some(self.cuda().to_string()),
            ..Device::default()
        }
    }
}

pub fn host_device() -> Device {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let name = model.map_or("CPU", |(_, name)| name.trim()).to_owned();
    Device { kind: DeviceKind::Host, name, ..Device::default() }
}
