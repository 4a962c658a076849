// Threads and memory. It counts allocations by standing in for glibc's functions.
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "support.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
static atomic_long allocations;

static void *counted(void *block) {
    allocations++;
    return block;
}

void *malloc(size_t size) { return counted(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) { return counted(__libc_realloc(old, size)); }
int posix_memalign(void **out, size_t step, size_t size) {
    return !(*out = counted(__libc_memalign(step, size)));
}

static stencil s = {.dimensions = 2, .cells = {170, 170}};
static double exact[MOST], b[MOST], x[3][MOST];
static _Thread_local int is_caller;

static int32_t on_the_callers_thread(void *context, int32_t iteration, double relative_residual) {
    (void)context, (void)iteration, (void)relative_residual;
    return !is_caller;
}

static poisson_solver *new_solver(void) {
    poisson_solver *solver;
    is_caller = 1;
    OK(poisson_solver_new_stencil(&solver, 2, s.cells, NULL, ARRAYS(s, 0, 1), NULL, NULL));
    OK(poisson_solver_set_callback(solver, on_the_callers_thread, NULL));
    return solver;
}

static void later_solves_allocate_nothing(void) {
    poisson_solver *solver = new_solver();
    poisson_grid *grid;
    poisson_report report;
    OK(poisson_grid_new(&grid, 2, s.cells, NULL, NULL, NULL));
    OK(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, s.entry[0], s.rows));
    long before = 0;
    for (int round = 0; round < 80; round++) {
        if (round == 1) before = allocations;
        make_system(&s, round, exact, b);
        OK(poisson_solver_solve(solver, b, x[0], &report));
        CHECK(report.iterations > 0);
        OK(poisson_grid_solve(grid, b, x[1], &report));
        CHECK(report.iterations > 0);
    }
    CHECK(before > 0 && allocations == before);
    OK(poisson_solver_free(solver));
    OK(poisson_grid_free(grid));
}

static void *solve_with(void *count) {
    OK(poisson_set_threads(*(int *)count));
    poisson_solver *solver = new_solver();
    OK(poisson_solver_solve(solver, b, x[*(int *)count - 1], NULL));
    return solver;
}

// Solvers run at once on 1 to 3 threads each, with the same bits, and outlive their threads.
static void threads(void) {
    pthread_t all[3];
    int counts[] = {1, 2, 3};
    memset(x, 0, sizeof x);
    for (int at = 0; at < 3; at++) CHECK(!pthread_create(all + at, NULL, solve_with, counts + at));
    for (int at = 0; at < 3; at++) {
        void *solver;
        CHECK(!pthread_join(all[at], &solver));
        CHECK(distance(x[at], exact, s.rows) < 1e-5 && !memcmp(x[at], x[0], sizeof x[0]));
        OK(poisson_solver_solve(solver, b, x[at], NULL));
        OK(poisson_solver_free(solver));
    }
}

// With little address space, too many threads and too large a problem are errors.
static void limits(void) {
    struct rlimit old;
    poisson_grid *grid;
    double *u = malloc(4000 * 4000 * sizeof *u);
    CHECK(!getrlimit(RLIMIT_AS, &old) &&
          !setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, old.rlim_max}));
    FAILS(poisson_set_threads(4096), POISSON_ERROR_TOO_LARGE, "cannot start");
    OK(poisson_set_threads(2));
    OK(poisson_grid_new(&grid, 2, (int32_t[]){4000, 4000}, NULL, NULL, NULL));
    FAILS(poisson_grid_solve(grid, NULL, u, NULL), POISSON_ERROR_TOO_LARGE, "memory");
    OK(poisson_grid_free(grid));
    free(u);
    CHECK(!setrlimit(RLIMIT_AS, &old));
}

int main(void) {
    REFUSED(poisson_set_threads(0), "from 1");
    limits();
    REFUSED(poisson_set_threads(3), "already");
    fill(&s, 1, 0);
    later_solves_allocate_nothing();
    threads();
}
