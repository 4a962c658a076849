// Slabs on the caller's communicator, against made-up solutions and one process. Run it on 3 ranks.
#include <mpi.h>

#include "support.h"

static stencil s;
static double exact[2 * MOST], b[2 * MOST], x[2 * MOST];
static int32_t comm, cells[3];
// This rank's first layer, its first cell, and its number of cells.
static int rank, start, first, count;

// Gives the ranks layers in proportion to their `weights`.
static void share(const int *shape, const int weights[3]) {
    int last = shape[2] ? 2 : 1, ends[4] = {0};
    for (int at = 0; at < 3; at++) {
        ends[at + 1] = ends[at] + weights[at];
        cells[at] = s.cells[at] = shape[at], s.periodic[at] = shape[3] >> at & 1;
    }
    int layer = shape[0] * (last == 2 ? shape[1] : 1);
    start = shape[last] * ends[rank] / ends[3], s.dimensions = last + 1;
    cells[last] = shape[last] * ends[rank + 1] / ends[3] - start;
    first = start * layer, count = cells[last] * layer;
}

static int new_solver(poisson_solver **solver, int has_lower, const poisson_options *options) {
    return poisson_solver_new_stencil(solver, s.dimensions, cells, s.periodic,
                                      ARRAYS(s, first, has_lower), options, &comm);
}

static void solves(poisson_solver *solver) {
    poisson_report reports[2];
    for (int at = 0; at < 2; at++) {
        make_system(&s, at, x, x + MOST);
        memcpy(exact + at * count, x + first, count * sizeof *x);
        memcpy(b + at * count, x + MOST + first, count * sizeof *x);
    }
    memset(x, 0, sizeof x);
    OK(poisson_solver_solve_many(solver, 2, b, x, reports));
    CHECK(distance(x, exact, 2 * count) < 1e-5 && reports[1].iterations < 30);
}

static void stencils(int has_lower) {
    poisson_solver *solver;
    fill(&s, 1, 0);
    OK(new_solver(&solver, has_lower, NULL));
    solves(solver);
    fill(&s, -5, has_lower);
    OK(poisson_solver_update_stencil(solver, ARRAYS(s, first, has_lower)));
    solves(solver);
    OK(poisson_solver_free(solver));
}

// Solves with every kind of part, on this rank's slab or on the whole box.
static void solve_grid(int is_shared, int is_open, double *u, double *flows) {
    static double k[MOST], f[MOST], wall[MOST];
    static int32_t mask[MOST];
    int axes = s.dimensions, from = is_shared ? first : 0, own = is_shared ? count : s.rows;
    int layer = s.rows / s.cells[axes - 1], nx = s.cells[0];
    for (int cell = 0; cell < s.rows; cell++) {
        k[cell] = 1 + noise(cell), f[cell] = noise(MOST + cell), wall[cell] = cell % 5;
        mask[cell] = cell % nx == 3 && cell > s.rows / 4;
    }
    poisson_grid *grid;
    OK(poisson_grid_new(&grid, axes, is_shared ? cells : s.cells, NULL, NULL,
                        is_shared ? &comm : NULL));
    OK(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, k + from, own));
    OK(poisson_grid_set_region(grid, 1, mask + from, POISSON_DIRICHLET, f + from, own, NULL, 0));
    OK(poisson_grid_set_wall(grid, 2 * axes - 1, POISSON_ROBIN, wall, layer, k, layer));
    if (is_open) OK(poisson_grid_set_wall(grid, 2 * axes - 2, POISSON_OPEN, NULL, 0, NULL, 0));
    OK(poisson_grid_solve(grid, f + from, u, NULL));
    OK(poisson_grid_set_wall(grid, POISSON_XMIN, POISSON_DIRICHLET, wall + from / nx, own / nx,
                             NULL, 0));
    OK(poisson_grid_solve(grid, f + from, u, NULL));
    OK(poisson_grid_get_flows(grid, flows, 2 * axes + 1));
    OK(poisson_grid_free(grid));
}

static void grids(int is_open) {
    double flows[2][7] = {{0}};
    solve_grid(0, is_open, exact, flows[0]);
    solve_grid(1, is_open, x, flows[1]);
    CHECK(distance(x, exact + first, count) < 1e-5 && distance(flows[0], flows[1], 7) < 1e-4);
}

static int32_t stop(void *context, int32_t iteration, double relative_residual) {
    (void)context, (void)relative_residual;
    return iteration == 2;
}

// What goes wrong on one rank is an error on all, and none is left waiting.
static void faults_on_one_rank(void) {
    poisson_solver *solver;
    poisson_report report;
    poisson_options options = poisson_default_options();
    share((int[]){30, 30, 0, 0}, (int[]){1, 1, 1}), fill(&s, 1, 0);
    options.rtol = rank == 1 ? 1e-4 : 1e-8;
    REFUSED(new_solver(&solver, 1, &options), "ranks 0 and 1 differ");
    cells[0] -= rank == 2;
    REFUSED(new_solver(&solver, 1, NULL), "ranks 0 and 2 differ");
    cells[0] = 30, s.entry[3][305] *= 0.9;
    REFUSED(new_solver(&solver, 1, NULL), "symmetric");
    fill(&s, 1, 0), s.entry[0][700] = NAN;
    REFUSED(new_solver(&solver, 1, NULL), "cell [23, 10]");
    fill(&s, 1, 0);
    REFUSED(poisson_solver_new_stencil(&solver, 2, cells, NULL, ARRAYS(s, 0, 1), NULL,
                                       (int32_t[]){MPI_Comm_c2f(MPI_COMM_NULL)}),
            "no communicator");

    OK(new_solver(&solver, 1, NULL));
    make_system(&s, 0, exact, b), memset(x, 0, sizeof x);
    REFUSED(poisson_solver_solve(solver, rank == 1 ? NULL : b, x, NULL), "b is NULL");
    REFUSED(poisson_solver_precondition(solver, b, x), "several ranks");
    OK(poisson_solver_set_callback(solver, rank == 2 ? stop : NULL, NULL));
    FAILS(poisson_solver_solve(solver, b, x, &report), POISSON_ERROR_NOT_SOLVED, "callback");
    CHECK(report.iterations == 2);
    OK(poisson_solver_free(solver));

    // With no shift, the rows add up to zero.
    for (int cell = 0; cell < s.rows; cell++) s.entry[0][cell] -= 0.01;
    OK(new_solver(&solver, 0, NULL));
    make_system(&s, 0, exact, b), memset(x, 0, sizeof x);
    OK(poisson_solver_solve(solver, b + first, x, NULL));
    CHECK(fabs(x[0] - x[count - 1] - exact[first] + exact[first + count - 1]) < 1e-5);
    b[0] += 1;
    FAILS(poisson_solver_solve(solver, b + first, x, NULL), POISSON_ERROR_NO_SOLUTION, "900 cells");
    OK(poisson_solver_free(solver));
}

int main(int argc, char **argv) {
    static const int shapes[][4] = {
        {160, 150, 0, 0}, {21, 17, 0, 3}, {30, 28, 33, 4}, {9, 1, 2, 7}};
    static const int weights[][3] = {{1, 5, 2}, {0, 1, 1}, {3, 0, 1}, {1, 0, 0}};
    MPI_Comm reversed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &rank);
    comm = MPI_Comm_c2f(reversed);
    for (int at = 0; at < 16; at++) {
        share(shapes[at / 4], weights[at % 4]);
        stencils((at + at / 4) % 2);
        grids(at / 4 % 2);
    }
    faults_on_one_rank();

    // A handle may outlive its communicator, and be freed after MPI has ended.
    poisson_solver *solver;
    fill(&s, 1, 0);
    OK(new_solver(&solver, 1, NULL));
    MPI_Comm_free(&reversed);
    solves(solver);
    MPI_Finalize();
    OK(poisson_solver_free(solver));
}
