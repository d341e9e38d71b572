//! Procedures out of sight that are known to touch nothing but their arguments.

use crate::program::Program;
use crate::section::{Range, Section};
use crate::step::{Action, Argument, Library, Reference};
use crate::value::{Atom, Value};

/// What each argument undergoes, the last letter standing for all that follow.
///
/// `r` is read, and `w` may be read and written. `R` and `W` are buffers of MPI, whose count and type
/// come next. `S` is read, and `D` written, for as many bytes as the third argument says.
const USES: &[(&str, &str)] = &[
    (
        "printf fprintf puts fputs putchar fputc perror fwrite fopen fclose fflush fseek ftell feof",
        "r",
    ),
    (
        "strcmp strncmp strlen atoi atol atof stoi stol stod stoul getenv remove assert memcmp c_str",
        "r",
    ),
    ("rand srand drand48 srand48 random srandom clock exit _Exit _exit abort usleep sleep", "r"),
    (
        "now count duration duration_cast time_since_epoch setw setprecision to_string flush close",
        "r",
    ),
    ("accumulate inner_product max_element min_element count_if all_of any_of distance equal", "r"),
    ("sprintf snprintf strcpy strncpy strcat fgets fread time gettimeofday times", "wr"),
    ("fscanf sscanf strtol strtod strtoul clock_gettime getrusage", "rw"),
    ("scanf rand_r fill fill_n iota sort reverse swap swap_ranges", "w"),
    ("copy copy_n", "rrw"),
    ("memcpy memmove", "DSr"),
    ("memset", "Dr"),
    ("cpu_time system_clock date_and_time random_number random_seed get_command etime", "w"),
    ("get_command_argument getarg get_environment_variable", "rw"),
    ("command_argument_count iargc execute_command_line system new_line repeat c_sizeof", "r"),
    ("mpi_send mpi_ssend mpi_bsend mpi_rsend", "Rrrrrrw"),
    ("mpi_isend mpi_issend mpi_irsend", "Rrrrrrw"),
    ("mpi_recv mpi_irecv", "Wrrrrrw"),
    ("mpi_sendrecv", "RrrrrWrrrrrw"),
    ("mpi_sendrecv_replace", "Wrrrrrrrw"),
    ("mpi_bcast", "Wrrrrw"),
    ("mpi_allreduce mpi_scan", "rWrrrrw"),
    ("mpi_reduce", "rWrrrrrw"),
    ("mpi_allgather mpi_alltoall", "Rrrwrrrw"),
    ("mpi_gather", "Rrrwrrrrw"),
    ("mpi_scatter", "rrrWrrrrw"),
    ("mpi_barrier mpi_comm_rank mpi_comm_size", "rw"),
    ("mpi_waitall mpi_testall mpi_waitany mpi_testany mpi_waitsome mpi_testsome", "rw"),
    ("nf90_put_var nf90mpi_put_var", "r"),
];

/// Families whose other members may read and write every argument.
const PREFIXES: &[&str] = &[
    "mpi_", "nf90_", "nf_", "nf90mpi_", "nfmpi_", "nc_", "ncmpi_", "h5", "omp_", "nvtx", "cblas_",
    "acc_", "ieee_",
];

/// MPI's types for one number.
const BASIC: &str = "double float int long real real4 real8 double_precision integer";

pub fn find(name: &str) -> Option<(Library, &'static str)> {
    let folded = name.to_ascii_lowercase();
    let name =
        if PREFIXES.iter().any(|prefix| folded.starts_with(prefix)) { &folded } else { name };
    let listed = USES.iter().find(|(names, _)| names.split(' ').any(|own| own == name));
    let is_of_family = || PREFIXES.iter().any(|prefix| name.starts_with(prefix)).then_some("w");
    let uses = listed.map(|(_, uses)| *uses).or_else(is_of_family)?;
    let kind = match name.strip_prefix("mpi_").unwrap_or_default() {
        "isend" | "issend" | "irsend" => Library::Starts { buffer: 0, request: 6, writes: false },
        "irecv" => Library::Starts { buffer: 0, request: 6, writes: true },
        "init" | "init_thread" | "initialized" | "iprobe" => Library::Plain,
        rest if rest.starts_with("wait") || rest.starts_with("test") => Library::Completes,
        rest if rest.starts_with(['i']) || rest.starts_with("win") || rest.ends_with("_init") => {
            Library::Keeps
        }
        "get" | "put" | "accumulate" | "buffer_attach" | "get_address" => Library::Keeps,
        rest if rest.starts_with("file_i") || rest.ends_with("_begin") => Library::Keeps,
        _ if name.contains("_iput") || name.contains("_iget") => Library::Keeps,
        _ => Library::Plain,
    };
    Some((kind, uses))
}

/// The reads and writes of a call. `uses` is as in [`USES`].
pub fn actions(
    program: &Program,
    fortran: bool,
    uses: &str,
    arguments: &[Argument],
    given: &[Given],
) -> Vec<Action> {
    let by_keyword = given.iter().any(|it| it.keyword.is_some()) && uses.len() > 1;
    let mut actions = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        let letter = uses.as_bytes()[at.min(uses.len() - 1)];
        let letter = if by_keyword { b'w' } else { letter };
        for reference in &argument.references {
            let symbol = program.symbol(&reference.place);
            let count = match letter {
                b'R' | b'W' => {
                    let kind =
                        given.get(at + 2).and_then(|it| it.name.as_deref()?.strip_prefix("mpi_"));
                    let is_basic =
                        kind.is_some_and(|kind| BASIC.split(' ').any(|basic| basic == kind));
                    arguments.get(at + 1).and_then(|count| count.value.clone()).filter(|_| is_basic)
                }
                b'S' | b'D' => arguments
                    .get(2)
                    .and_then(|bytes| elements(bytes.value.as_ref()?, &symbol?.type_spelling)),
                _ => None,
            };
            let is_value = given.get(at).is_some_and(|it| it.is_value);
            let reached = if is_value {
                reference.clone()
            } else {
                reach(program, fortran, reference, count)
            };
            if letter != b'D' {
                actions.push(Action::Read(reached.clone()));
            }
            if matches!(letter, b'w' | b'W' | b'D') && !symbol.is_some_and(|it| it.constant) {
                actions.push(Action::Write(Reference {
                    exact: reached.exact && letter == b'D',
                    ..reached
                }));
            }
        }
    }
    actions
}

/// What code can reach from an argument, given how many elements it takes if that is known.
pub fn reach(
    program: &Program,
    fortran: bool,
    argument: &Reference,
    count: Option<Value>,
) -> Reference {
    let rank = program.symbol(&argument.place).map_or(0, |symbol| symbol.rank);
    let ranges = &argument.section.0;
    if rank == 0 || fortran && !ranges.iter().all(Range::is_point) && argument.exact {
        return argument.clone();
    }
    let first = match &ranges[..] {
        [] if !fortran => Some(Value::from(0)),
        [only] => only.first.clone(),
        _ => None,
    };
    let last = first.as_ref().zip(count).and_then(|(first, count)| first.plus(&count)?.offset(-1));
    match last.filter(|_| rank == 1 && argument.exact) {
        Some(last) => Reference {
            section: Section(vec![Range { first, last: Some(last) }]),
            ..argument.clone()
        },
        None => Reference { section: Section::default(), exact: false, ..argument.clone() },
    }
}

/// How many elements of a type fit in so many bytes.
pub fn elements(bytes: &Value, element: &str) -> Option<Value> {
    let (count, rest) = bytes.linear_in(&Atom::Bytes(element.into()))?;
    (rest.constant() == Some(0)).then_some(count)
}

/// How an argument is written.
#[derive(Default)]
pub struct Given {
    pub keyword: Option<String>,
    /// A C variable or element, which only a C++ reference can reach.
    pub is_value: bool,
    /// In lower case, if the argument is just a name.
    pub name: Option<String>,
}
