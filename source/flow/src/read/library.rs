//! Procedures out of sight that are known to touch nothing but their arguments.

use acctune_source::{Language, Symbol, TypeClass};

use super::unlinked::{Given, Style, Unlinked};
use crate::program::Program;
use crate::section::{Range, Section};
use crate::step::{Action, Argument, Library, Reference};
use crate::value::{Atom, Value};

/// What each argument undergoes, the last letter standing for all that follow.
///
/// `r` is read, and `w` may be read and written. `R` and `W` are buffers of MPI, whose count and type
/// come next. `S` is read, and `D` written, for as many bytes as the third argument says.
const IN_C: &[(&str, &str)] = &[
    (
        "printf fprintf puts fputs putchar fputc perror fwrite fopen fclose fflush fseek ftell feof",
        "r",
    ),
    ("strcmp strncmp strlen atoi atol atof getenv assert memcmp system", "r"),
    ("rand srand drand48 srand48 random srandom clock exit _Exit _exit abort usleep sleep", "r"),
    ("sprintf snprintf strcpy strncpy strcat fgets fread time gettimeofday times", "wr"),
    ("fscanf sscanf strtol strtod strtoul clock_gettime getrusage", "rw"),
    ("scanf rand_r", "w"),
    ("memcpy memmove", "DSr"),
    ("memset", "Dr"),
];

/// With more arguments than letters, one of these is given code to run.
const IN_CPP: &[(&str, &str)] = &[
    ("now duration duration_cast setw setprecision to_string stoi stol stod stoul", "r"),
    ("max_element min_element distance", "rr"),
    ("accumulate count equal", "rrr"),
    ("inner_product", "rrrr"),
    ("sort reverse swap", "ww"),
    ("fill iota", "wwr"),
    ("fill_n", "wrr"),
    ("swap_ranges", "www"),
    ("copy copy_n", "rrw"),
];

const METHODS: &[(&str, &str)] =
    &[("count time_since_epoch c_str flush close is_open size length empty", "r"), ("fill", "wr")];

/// Of a class other than a stream, these may write out the arrays that the object was given.
pub const OF_STREAMS: [&str; 2] = ["flush", "close"];

const IN_FORTRAN: &[(&str, &str)] = &[
    ("cpu_time system_clock date_and_time random_number random_seed get_command etime", "w"),
    ("get_command_argument getarg get_environment_variable", "rw"),
    (
        "command_argument_count iargc new_line repeat c_sizeof exit abort flush sleep rand srand",
        "r",
    ),
    ("execute_command_line system", "rw"),
];

/// These return an address within an argument.
const VIEWS: &str = "memcpy memmove memset strcpy strncpy strcat fgets c_str max_element \
    min_element copy copy_n fill_n swap_ranges";

const IN_FAMILIES: &[(&str, &str)] = &[
    ("mpi_send mpi_ssend mpi_bsend mpi_rsend", "Rrrrrrw"),
    ("mpi_isend mpi_issend mpi_irsend", "Rrrrrrw"),
    ("mpi_recv mpi_irecv", "Wrrrrrw"),
    ("mpi_sendrecv", "RrrrrWrrrrrw"),
    ("mpi_sendrecv_replace", "Wrrrrrrrw"),
    ("mpi_bcast", "Wrrrrw"),
    ("mpi_allreduce mpi_scan", "rWrrrrw"),
    ("mpi_reduce", "rWrrrrrw"),
    ("mpi_allgather", "Rrrwrrrw"),
    ("mpi_alltoall", "rrrwrrrw"),
    ("mpi_gather", "Rrrwrrrrw"),
    ("mpi_scatter", "rrrWrrrrw"),
    ("mpi_barrier mpi_comm_rank mpi_comm_size", "rw"),
    ("mpi_waitall mpi_testall mpi_waitany mpi_testany mpi_waitsome mpi_testsome", "rw"),
    ("nf90_put_var nf90mpi_put_var", "r"),
];

/// The starts of other names, of procedures that may read and write every argument and keep none.
const PLAIN: &str = "mpi_abort mpi_all mpi_cart mpi_comm_ mpi_dims mpi_error mpi_exscan mpi_final \
    mpi_gather mpi_get_count mpi_get_processor mpi_group mpi_info mpi_init mpi_iprobe mpi_pack \
    mpi_probe mpi_reduce mpi_request_free mpi_scatter mpi_test mpi_type_ mpi_unpack mpi_wait mpi_wti \
    mpi_file_open mpi_file_close mpi_file_set mpi_file_read mpi_file_write mpi_neighbor \
    nf90_ nf90mpi_ nfmpi_ ncmpi_ nf_create nf_open nf_close nf_def nf_enddef nf_redef nf_inq nf_get \
    nf_put nf_sync nf_strerror nc_create nc_open nc_close nc_def nc_enddef nc_redef nc_inq nc_get \
    nc_put nc_sync nc_strerror h5open h5close h5a h5dcreate h5dopen h5dclose h5dread h5dwrite h5dget \
    h5dset h5e h5f h5g h5l h5p h5s h5t omp_get omp_set omp_in_ nvtx cblas_ ieee_ \
    acc_get_num acc_get_device acc_get_prop acc_on_device acc_async_test acc_malloc acc_free";

/// Such a name that holds one of these goes on after it returns.
const LATER: &[&str] = &["_iput", "_iget", "_bput", "_begin"];

/// One of this type of MPI's is one element of the array.
fn is_element(kind: &str, array: &Symbol) -> bool {
    let bits = array.integer.map(|it| it.bits);
    let is_alike = match kind {
        "double" | "float" | "real" | "real4" | "real8" | "double_precision" => {
            array.class == TypeClass::Real
        }
        "int" | "integer" => bits == Some(32),
        "long" => bits == Some(64),
        _ => return false,
    };
    is_alike || array.type_spelling == kind
}

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

fn uses_in(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(names, _)| is_among(names, name)).map(|(_, uses)| *uses)
}

pub fn returns_view(name: &str) -> bool {
    is_among(VIEWS, name)
}

/// The C++ library has an algorithm of this name that takes so many arguments. A program's own `swap`
/// does what the library's would.
pub fn is_algorithm(name: &str, arguments: usize) -> bool {
    name != "swap" && uses_in(IN_CPP, name).is_some_and(|uses| uses.len() == arguments)
}

pub fn find(name: &str, language: Language, call: &Unlinked) -> Option<(Library, &'static str)> {
    let is_declared = call.declared.is_some();
    let uses = match call.style {
        Style::Variable => return None,
        Style::Method => uses_in(METHODS, name),
        _ if language.is_fortran() => uses_in(IN_FORTRAN, name).filter(|_| !is_declared),
        _ => uses_in(IN_C, name).or_else(|| {
            let fits = |uses: &&str| uses.len() == 1 || call.given.len() <= uses.len();
            uses_in(IN_CPP, name).filter(fits).filter(|_| language == Language::Cpp && !is_declared)
        }),
    };
    if uses.is_some() || call.style == Style::Method {
        return uses.map(|uses| (Library::Plain, uses));
    }
    let name = &name.to_ascii_lowercase();
    let listed = uses_in(IN_FAMILIES, name);
    let is_plain = PLAIN.split_whitespace().any(|start| name.starts_with(start));
    let goes_on = LATER.iter().any(|it| name.contains(it))
        || name.ends_with("_async")
        || name.ends_with("_init") && name != "mpi_init";
    let kind = match name.strip_prefix("mpi_") {
        Some("isend" | "issend" | "irsend") => {
            Library::Starts { buffer: 0, request: 6, writes: false }
        }
        Some("irecv") => Library::Starts { buffer: 0, request: 6, writes: true },
        Some(rest) if rest.starts_with("wait") || rest.starts_with("test") => Library::Completes,
        _ if listed.is_some() || is_plain && !goes_on => Library::Plain,
        rest if rest.is_some() || is_plain => Library::Keeps,
        _ => return None,
    };
    Some((kind, listed.unwrap_or("w")))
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
                    let is_basic = kind.zip(symbol).is_some_and(|(kind, it)| is_element(kind, it));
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
