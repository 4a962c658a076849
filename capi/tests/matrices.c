// Given matrices, against solutions that were made up first.
#include "support.h"

static stencil s;
static int32_t offsets[MOST + 1], columns[8 * MOST];
static int64_t wide_offsets[MOST + 1], wide_columns[8 * MOST];
static double values[8 * MOST], exact[5 * MOST], b[5 * MOST], x[5 * MOST];

static void shape(int nx, int ny, int nz, int periodic) {
    s.dimensions = nz ? 3 : 2;
    for (int axis = 0; axis < 3; axis++) {
        s.cells[axis] = axis == 0 ? nx : axis == 1 ? ny : nz;
        s.periodic[axis] = periodic >> axis & 1;
    }
}

// If `is_untidy`, the rows are unsorted and have their diagonal entry in two parts.
static void compress(int base, int is_untidy) {
    static const int sorted[] = {5, 3, 1, 0, 2, 4, 6};
    int count = 0;
    wide_offsets[0] = offsets[0] = base;
    for (int row = 0; row < s.rows; row++) {
        for (int at = 0; at < 7 + is_untidy; at++) {
            int direction = is_untidy ? at % 7 : sorted[at];
            int column = direction ? neighbour(&s, row, direction) : row;
            if (column < 0) continue;
            wide_columns[count] = columns[count] = column + base;
            values[count++] = s.entry[direction][row] / (is_untidy && !direction ? 2 : 1);
        }
        wide_offsets[row + 1] = offsets[row + 1] = count + base;
    }
}

static void solves(poisson_solver *solver) {
    poisson_report report;
    make_system(&s, 1, exact, b);
    memset(x, 0, s.rows * sizeof *x);
    OK(poisson_solver_solve(solver, b, x, &report));
    CHECK(report.status == POISSON_STATUS_CONVERGED && report.relative_residual <= 1e-8);
    CHECK(distance(x, exact, s.rows) < 1e-5);
}

static void csr_in_every_form(void) {
    shape(23, 17, 0, 0);
    for (int form = 0; form < 8; form++) {
        int base = form & 1, is_untidy = form >> 1 & 1;
        poisson_solver *solver;
        fill(&s, 1, 0), compress(base, is_untidy);
        OK(form & 4 ? poisson_solver_new_i64(&solver, s.rows, wide_offsets, wide_columns, values,
                                             base, NULL)
                    : poisson_solver_new(&solver, s.rows, offsets, columns, values, base, NULL));
        memset(columns, 0, sizeof columns), memset(values, 0, sizeof values);
        solves(solver);
        fill(&s, -7, 1), compress(base, is_untidy);
        OK(poisson_solver_update(solver, values));
        values[3] = NAN;
        REFUSED(poisson_solver_update(solver, values), "finite");
        solves(solver);
        OK(poisson_solver_free(solver));
    }
}

static void stencils_of_every_shape(void) {
    static const int all[][4] = {{31, 20, 0, 0}, {12, 9, 0, 3}, {7, 8, 9, 0}, {6, 5, 4, 7},
                                 {9, 2, 1, 7},   {1, 30, 0, 0}, {1, 1, 0, 0}};
    for (int at = 0; at < 14; at++) {
        const int *own = all[at / 2], has_lower = at % 2;
        poisson_solver *solver;
        shape(own[0], own[1], own[2], own[3]), fill(&s, 1, 0);
        OK(poisson_solver_new_stencil(&solver, s.dimensions, s.cells, s.periodic,
                                      ARRAYS(s, 0, has_lower), NULL, NULL));
        solves(solver);
        fill(&s, -3, has_lower);
        OK(poisson_solver_update_stencil(solver, ARRAYS(s, 0, has_lower)));
        solves(solver);
        REFUSED(poisson_solver_update(solver, values), "update_stencil");
        OK(poisson_solver_free(solver));
    }
}

static void convection(void) {
    poisson_solver *solver;
    poisson_options options = poisson_default_options();
    int32_t method, precond;
    shape(30, 25, 0, 1), fill(&s, 1, 0);
    for (int cell = 0; cell < s.rows; cell++) s.entry[0][cell] += 2, s.entry[1][cell] -= 2;
    OK(poisson_solver_new_stencil(&solver, 2, s.cells, s.periodic, ARRAYS(s, 0, 1), NULL, NULL));
    solves(solver);
    OK(poisson_solver_get_choices(solver, &method, &precond));
    CHECK(method == POISSON_METHOD_GMRES && precond != POISSON_PRECOND_AUTO);
    OK(poisson_solver_free(solver));
    options.method = POISSON_METHOD_CG;
    REFUSED(poisson_solver_new_stencil(&solver, 2, s.cells, s.periodic, ARRAYS(s, 0, 1), &options,
                                       NULL),
            "options.method = POISSON_METHOD_AUTO");
}

static int32_t stop_at_two(void *solver, int32_t iteration, double relative_residual) {
    CHECK(relative_residual > 0);
    REFUSED(poisson_solver_free(solver), "in use");
    return iteration >= 2;
}

static void columns_limits_and_the_preconditioner(void) {
    poisson_solver *solver;
    poisson_report reports[5];
    poisson_options options = poisson_default_options();
    options.precond = POISSON_PRECOND_AMG;
    shape(40, 30, 0, 0), fill(&s, 1, 0), compress(0, 0);
    OK(poisson_solver_new(&solver, s.rows, offsets, columns, values, 0, &options));
    for (int at = 0; at < 5; at++) make_system(&s, at, exact + at * s.rows, b + at * s.rows);
    memset(x, 0, sizeof x);
    OK(poisson_solver_solve_many(solver, 5, b, x, reports));
    CHECK(distance(x, exact, 5 * s.rows) < 1e-5 && reports[4].iterations > 0);
    OK(poisson_solver_solve_many(solver, 0, NULL, NULL, NULL));
    OK(poisson_solver_precondition(solver, b, x));
    CHECK(distance(x, exact, s.rows) > 1e-4 && distance(x, exact, s.rows) < 0.5);

    OK(poisson_solver_set_callback(solver, stop_at_two, solver));
    FAILS(poisson_solver_solve(solver, b, x, reports), POISSON_ERROR_NOT_SOLVED, "callback");
    CHECK(reports->status == POISSON_STATUS_STOPPED && reports->iterations == 2);
    OK(poisson_solver_set_callback(solver, NULL, NULL));
    OK(poisson_solver_set_tolerance(solver, 1e-12, 0, 1));
    FAILS(poisson_solver_solve(solver, b, x, reports), POISSON_ERROR_NOT_SOLVED, "limit");
    CHECK(!strcmp(poisson_status_name(reports->status), "max-iterations"));
    OK(poisson_solver_free(solver));

    for (int row = 0; row < s.rows; row++) x[row] = 1;
    options.near_null = x, options.near_null_count = 1;
    OK(poisson_solver_new(&solver, s.rows, offsets, columns, values, 0, &options));
    solves(solver);
    OK(poisson_solver_free(solver));
    options.near_null = NULL, options.points = x, options.point_dimensions = 2;
    REFUSED(poisson_solver_new(&solver, s.rows, offsets, columns, values, 0, &options),
            "block_size");
}

static void bad_input(void) {
    poisson_solver *solver = (poisson_solver *)&solver;
    poisson_report report;
    poisson_options options = poisson_default_options();
    const int32_t starts[] = {1, 3, 5}, places[] = {1, 2, 1, 2}, huge[] = {1 << 30, 1 << 30};
    const double singular[] = {1, -1, -1, 1}, source[] = {1, 0};
    double u[3] = {0};
#define NEW(rows, offsets, columns, base) \
    poisson_solver_new(&solver, rows, offsets, columns, singular, base, &options)
    REFUSED(NEW(-2, starts, places, 1), "negative");
    CHECK(solver == NULL);
    REFUSED(NEW(2, NULL, places, 1), "offsets is NULL");
    REFUSED(NEW(2, starts, NULL, 1), "columns is NULL");
    REFUSED(NEW(2, starts, places, 2), "0 or 1");
    REFUSED(NEW(2, starts, places, 0), "start at the base");
    REFUSED(NEW(2, ((int32_t[]){1, 9, 5}), places, 1), "row 2 ends before");
    REFUSED(NEW(2, starts, ((int32_t[]){1, 2, 0, 2}), 1), "row 2 has an entry in column 0");
    REFUSED(poisson_solver_new(NULL, 2, starts, places, singular, 1, NULL), "NULL");
    REFUSED(poisson_solver_new_i64(&solver, 1, (int64_t[]){0, 1}, (int64_t[]){1ll << 32}, source, 0,
                                   NULL),
            "column 4294967296");
    FAILS(poisson_solver_new_i64(&solver, INT64_MAX, wide_offsets, NULL, NULL, 0, NULL),
          POISSON_ERROR_TOO_LARGE, "limit");
    FAILS(poisson_solver_new_stencil(&solver, 2, huge, NULL, ARRAYS(s, 0, 1), NULL, NULL),
          POISSON_ERROR_TOO_LARGE, "limit");
    REFUSED(poisson_solver_new_stencil(&solver, 4, huge, NULL, ARRAYS(s, 0, 1), NULL, NULL),
            "2 or 3");
    REFUSED(poisson_solver_new_stencil(&solver, 2, starts, NULL, u, u, u, NULL, u, NULL, NULL, NULL,
                                       NULL),
            "south is NULL");
    REFUSED(poisson_solver_new_stencil(&solver, 2, starts, NULL, ARRAYS(s, 0, 1), NULL, starts),
            "MPI");
    options.precond = 99;
    REFUSED(NEW(2, starts, places, 1), "precond");
    options.precond = POISSON_PRECOND_AUTO;

    OK(NEW(2, starts, places, 1));
    FAILS(poisson_solver_solve(solver, source, u, &report), POISSON_ERROR_NO_SOLUTION,
          "options.balance = 1");
    CHECK(report.status == POISSON_STATUS_STOPPED);
    REFUSED(poisson_solver_solve(solver, NULL, u, NULL), "b is NULL");
    REFUSED(poisson_solver_solve(solver, source, NULL, NULL), "x is NULL");
    REFUSED(poisson_solver_solve(solver, u, u + 1, NULL), "overlap");
    REFUSED(poisson_solver_solve_many(solver, -1, source, u, &report), "negative");
    REFUSED(poisson_solver_set_tolerance(solver, NAN, 0, -1), "rtol");
    REFUSED(poisson_solver_solve(NULL, source, u, NULL), "handle is NULL");
    OK(poisson_solver_free(solver));
    options.balance = 1;
    OK(NEW(2, starts, places, 1));
    OK(poisson_solver_solve(solver, source, u, NULL));
    CHECK(distance(u, (double[]){0.25, -0.25}, 2) < 1e-8);
    OK(poisson_solver_free(solver));
    OK(NEW(0, starts, NULL, 1));
    OK(poisson_solver_solve(solver, NULL, NULL, NULL));
    OK(poisson_solver_free(solver));
    OK(poisson_solver_free(NULL));
}

int main(void) {
    csr_in_every_form();
    stencils_of_every_shape();
    convection();
    columns_limits_and_the_preconditioner();
    bad_input();
}
