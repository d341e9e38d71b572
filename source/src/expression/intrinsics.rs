//! Functions that come with the language and have no side effects.

use std::sync::LazyLock;

use foldhash::HashSet;

const FORTRAN: &str = "abs achar acos acosh adjustl adjustr aimag aint all allocated alog alog10 \
    amax0 amax1 amin0 amin1 amod anint any asin asinh associated atan atan2 atanh bessel_j0 \
    bessel_j1 bit_size btest cabs ccos ceiling cexp char clog cmplx conjg cos cosd cosh count \
    cshift csin csqrt dabs dacos dasin datan datan2 dble dcmplx dconjg dcos dcosh ddim dexp dfloat \
    digits dim dimag dint dlog dlog10 dmax1 dmin1 dmod dnint dot_product dprod dsign dsin dsinh \
    dsqrt dtan dtanh eoshift epsilon erf erfc exp exponent findloc float floor fraction gamma huge \
    hypot iabs iachar iand ibclr ibits ibset ichar idim idint idnint ieee_is_finite ieee_is_nan \
    ieor ifix index int ior ishft ishftc isign isnan kind lbound leadz len len_trim loc log \
    log10 log_gamma logical lshift matmul max max0 maxexponent maxloc maxval merge min min0 minexponent \
    minloc minval mod modulo nearest nint norm2 not pack popcnt precision present product radix \
    range real reshape rshift scale selected_int_kind selected_real_kind shape shiftl shiftr sign \
    sin sind sinh size sizeof sngl spacing spread sqrt storage_size sum tan tanh tiny trailz \
    transfer transpose trim ubound unpack";

/// Each also with the suffix `f` or `l`.
const C: &str = "abs acos acosh asin asinh atan atan2 atanh cabs carg cbrt ccos ceil cexp cimag \
    clamp clog conj copysign cos cosh cpow creal csin csqrt epsilon erf erfc exp exp10 exp2 expm1 \
    fabs fdim floor fma fmax fmin fmod hypot ilogb infinity isfinite isinf isnan labs ldexp llabs \
    llrint llround log log10 log1p log2 logb lowest lrint lround max min nearbyint nextafter pow \
    remainder rint round rsqrt scalbn signbit sin sinh sqrt tan tanh tgamma trunc";

static NAMES: LazyLock<[HashSet<&str>; 2]> =
    LazyLock::new(|| [C, FORTRAN].map(|list| list.split_whitespace().collect()));

pub fn is_intrinsic(name: &str, fortran: bool) -> bool {
    let names = &NAMES[usize::from(fortran)];
    names.contains(name)
        || !fortran && name.strip_suffix(['f', 'l']).is_some_and(|stem| names.contains(stem))
}

/// A Fortran subroutine that comes with the language, with OpenACC or with CUDA Fortran.
pub fn is_supplied_subroutine(name: &str) -> bool {
    let families = ["acc_", "atomic", "c_f_", "cuda", "curand", "ieee_", "random_", "sync"];
    families.iter().any(|start| name.starts_with(start))
        || matches!(
            name,
            "abort" | "cpu_time" | "exit" | "flush" | "move_alloc" | "mvbits" | "system_clock"
        )
}
