//! Tiny programs. The first three print the same sum.

pub const SUM: &str = "2304";

pub const C: &str = r#"#include <stdio.h>
static int a[8][8];

static void fill(void) {
#pragma acc parallel loop copyout(a)
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            a[i][j] = 3 * (i + 1) + 5 * (j + 1);
}

int main(void) {
    fill();
    int sum = 0;
    for (int i = 0; i < 64; i++) sum += a[i / 8][i % 8];
    printf("sum %d\n", sum);
}
"#;

pub const CPP: &str = r#"#include <cstdio>

namespace grid {
void fill(int *__restrict a, int n) {
#pragma acc parallel loop copyout(a[0:n])
    for (int i = 0; i < n; ++i) {
        a[i] = 3 * (i / 8 + 1) + 5 * (i % 8 + 1);
    }
}
}

int main() {
    int a[64], sum = 0;
    grid::fill(a, 64);
    for (int value : a) sum += value;
    std::printf("sum %d\n", sum);
}
"#;

pub const FORTRAN: &str = "program fill
  implicit none
  integer :: a(8, 8), i, j
  !$acc parallel loop copyout(a)
  do j = 1, 8
    do i = 1, 8
      a(i, j) = 3 * i + 5 * j
    end do
  end do
  print *, 'sum', sum(a)
end program fill
";

/// `FORTRAN`, with PGI Accelerator directives.
pub fn pgi() -> String {
    FORTRAN
        .replace("!$acc parallel loop copyout(a)", "!$acc region\n  !$acc do parallel")
        .replace("  print", "  !$acc end region\n  print")
}

/// A C file with one kernel, on line 2.
fn kernel(name: &str, value: &str) -> String {
    format!(
        "void {name}(int *restrict a, int n) {{\n#pragma acc parallel loop copy(a[0:n])\n    \
         for (int i = 0; i < n; i++) a[i] = {value};\n}}\n"
    )
}

/// Two kernels in two files, which make builds into `app`. It prints 3.
pub fn make_project() -> [(&'static str, String); 4] {
    let main = "#include <stdio.h>\nvoid count(int *, int), halve(int *, int);\n\
                int main(void) {\n    int a[8] = {0};\n    count(a, 8);\n    halve(a, 8);\n    \
                printf(\"last %d\\n\", a[7]);\n}\n";
    let makefile = "CC = gcc\nCFLAGS = -fopenacc -foffload=disable\n\
                    app: main.o count.o halve.o\n\t$(CC) $(CFLAGS) $^ -o $@\n";
    [
        ("main.c", main.into()),
        ("count.c", kernel("count", "i")),
        ("halve.c", kernel("halve", "a[i] / 2")),
        ("Makefile", makefile.into()),
    ]
}
