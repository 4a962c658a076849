// Grid problems, against closed forms.
#include "support.h"

enum { NX = 20, NY = 6, CELLS = NX * NY };
static const int32_t cells[] = {NX, NY};
static const double zero = 0, one = 1, two = 2, unit_square[] = {0, 1, 0, 1};
static double u[CELLS], field[CELLS], flows[6];

static poisson_grid *channel(void) {
    poisson_grid *grid;
    OK(poisson_grid_new(&grid, 2, cells, unit_square, NULL, NULL));
    OK(poisson_grid_set_wall(grid, POISSON_YMIN, POISSON_NEUMANN, &zero, 1, NULL, 0));
    OK(poisson_grid_set_wall(grid, POISSON_YMAX, POISSON_NEUMANN, &zero, 1, NULL, 0));
    OK(poisson_grid_set_wall(grid, POISSON_XMIN, POISSON_DIRICHLET, &one, 1, NULL, 0));
    return grid;
}

static int has_flow(poisson_grid *grid, const double *f, int regions, int which, double exact) {
    OK(poisson_grid_solve(grid, f, u, NULL));
    OK(poisson_grid_get_flows(grid, flows, 4 + regions));
    return fabs(flows[which] - exact) < 1e-6;
}

static void each_part_can_be_set_again(void) {
    poisson_grid *grid = channel();
    double flux[(NX + 1) * NY], wall[NY] = {3, 3, 3, 3, 3, 3};
    CHECK(has_flow(grid, NULL, 0, POISSON_XMIN, 1) && fabs(u[NX + 2] - 0.875) < 1e-7);
    for (int cell = 0; cell < CELLS; cell++) field[cell] = cell % NX < NX / 2 ? 1 : 3;
    OK(poisson_grid_set_conductivity(grid, POISSON_X, field, CELLS));
    CHECK(has_flow(grid, NULL, 0, POISSON_XMIN, 1.5));
    OK(poisson_grid_set_wall(grid, POISSON_XMIN, POISSON_DIRICHLET, wall, NY, NULL, 0));
    CHECK(has_flow(grid, NULL, 0, POISSON_XMIN, 4.5));
    OK(poisson_grid_get_flux(grid, POISSON_X, flux, (NX + 1) * NY));
    CHECK(fabs(flux[NX + 8] - 4.5) < 1e-6);
    OK(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, &one, 1));
    OK(poisson_grid_set_wall(grid, POISSON_XMAX, POISSON_ROBIN, &zero, 1, &two, 1));
    CHECK(has_flow(grid, NULL, 0, POISSON_XMIN, 2));
    OK(poisson_grid_set_wall(grid, POISSON_XMAX, POISSON_ROBIN, &zero, 1, &one, 1));
    CHECK(has_flow(grid, NULL, 0, POISSON_XMIN, 1.5));
    OK(poisson_grid_set_wall(grid, POISSON_YMIN, POISSON_NEUMANN, &two, 1, NULL, 0));
    CHECK(has_flow(grid, NULL, 0, POISSON_YMIN, 2));
    OK(poisson_grid_free(grid));
}

static void regions(void) {
    poisson_grid *grid = channel();
    int32_t mask[CELLS];
    for (int cell = 0; cell < CELLS; cell++) mask[cell] = cell % NX / 5 == 2, field[cell] = 2;
    OK(poisson_grid_set_region(grid, 1, mask, POISSON_DIRICHLET, field, CELLS, NULL, 0));
    CHECK(has_flow(grid, NULL, 1, 4, 2 + 8));
    OK(poisson_grid_set_region(grid, 1, mask, POISSON_PINNED, &zero, 1, NULL, 0));
    CHECK(has_flow(grid, NULL, 1, 4, -1 / 0.525));
    OK(poisson_grid_set_region(grid, 1, mask, POISSON_FLOATING, &zero, 1, NULL, 0));
    CHECK(has_flow(grid, NULL, 1, POISSON_XMIN, 1 / 0.75));
    OK(poisson_grid_set_region(grid, 1, mask, POISSON_ROBIN, &zero, 1, &two, 1));
    CHECK(has_flow(grid, NULL, 1, POISSON_XMIN, 1) && isnan(u[12]));
    REFUSED(poisson_grid_set_region(grid, 3, mask, POISSON_PINNED, &zero, 1, NULL, 0),
            "from 1 to 2");
    REFUSED(poisson_grid_set_region(grid, 2, mask, POISSON_OPEN, NULL, 0, NULL, 0),
            "no kind of region");
    REFUSED(poisson_grid_set_region(grid, 2, NULL, POISSON_PINNED, &zero, 1, NULL, 0),
            "mask is NULL");
    OK(poisson_grid_free(grid));
}

// A source keeps its place and its total on graded cells, round an axis and beside open walls.
static void sources(void) {
    poisson_grid *grid = channel();
    double faces[NX + 1];
    for (int face = 0; face <= NX; face++) faces[face] = pow((double)face / NX, 1.5);
    OK(poisson_grid_set_faces(grid, POISSON_X, faces, NX + 1));
    OK(poisson_grid_set_axisymmetric(grid));
    for (int cell = 0; cell < CELLS; cell++) field[cell] = cell == 2 * NX + 9;
    double ring = acos(-1) * (faces[10] * faces[10] - faces[9] * faces[9]) / NY;
    CHECK(has_flow(grid, field, 0, POISSON_XMAX, -ring));
    OK(poisson_grid_set_wall(grid, POISSON_YMIN, POISSON_OPEN, NULL, 0, NULL, 0));
    CHECK(has_flow(grid, field, 0, POISSON_XMAX, -ring));
    for (int cell = 0; cell < CELLS; cell++) CHECK(u[cell] > 0 && u[cell] <= u[2 * NX + 9]);
    OK(poisson_grid_free(grid));

    poisson_report report;
    OK(poisson_grid_new(&grid, 3, (int32_t[]){4, 5, 6}, NULL, NULL, NULL));
    for (int wall = 0; wall < 6; wall++)
        OK(poisson_grid_set_wall(grid, wall, POISSON_PERIODIC, NULL, 0, NULL, 0));
    for (int cell = 0; cell < CELLS; cell++) u[cell] = 2;
    FAILS(poisson_grid_solve(grid, u, u, NULL), POISSON_ERROR_NO_SOLUTION, "120 cells");
    OK(poisson_grid_set_shift(grid, &two, 1));
    OK(poisson_grid_set_guess(grid, &one, 1));
    OK(poisson_grid_solve(grid, u, u, &report));
    CHECK(report.iterations == 0 && fabs(u[77] - 1) < 1e-12);
    OK(poisson_grid_free(grid));
}

static void bad_input(void) {
    poisson_grid *grid;
    REFUSED(poisson_grid_new(&grid, 2, NULL, NULL, NULL, NULL), "cells is NULL");
    REFUSED(poisson_grid_new(&grid, 2, (int32_t[]){4, 0}, NULL, NULL, NULL), "at least one cell");
    REFUSED(poisson_grid_new(&grid, 2, cells, (double[]){1, 0, 0, 1}, NULL, NULL), "must rise");
    OK(poisson_grid_new(&grid, 2, (int32_t[]){1 << 20, 1 << 20}, NULL, NULL, NULL));
    FAILS(poisson_grid_solve(grid, NULL, u, NULL), POISSON_ERROR_TOO_LARGE, "memory");
    OK(poisson_grid_free(grid));

    grid = channel();
    REFUSED(poisson_grid_get_flows(grid, flows, 4), "no solution yet");
    REFUSED(poisson_grid_set_conductivity(grid, POISSON_Z, &one, 1), "no axis");
    REFUSED(poisson_grid_set_shift(grid, field, 7), "needs 1 or 120");
    REFUSED(poisson_grid_set_wall(grid, -1, POISSON_DIRICHLET, &one, 1, NULL, 0), "no wall");
    REFUSED(poisson_grid_set_wall(grid, POISSON_XMIN, POISSON_ROBIN, &one, 1, NULL, 1),
            "transfer is NULL");
    REFUSED(poisson_grid_set_faces(grid, POISSON_Y, field, 3), "needs 7");
    REFUSED(poisson_grid_solve(grid, NULL, NULL, NULL), "u is NULL");
    OK(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, (double[]){-1}, 1));
    REFUSED(poisson_grid_solve(grid, NULL, u, NULL), "not negative");
    OK(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, &two, 1));
    field[NX + 3] = NAN;
    REFUSED(poisson_grid_solve(grid, field, u, NULL), "cell [1, 3]");
    CHECK(has_flow(grid, NULL, 0, POISSON_XMIN, 2));
    REFUSED(poisson_grid_get_flows(grid, flows, 6), "room for 6");
    REFUSED(poisson_grid_get_flux(grid, POISSON_X, field, CELLS), "room for 120");
    OK(poisson_grid_free(grid));
}

int main(void) {
    each_part_can_be_set_again();
    regions();
    sources();
    bad_input();
}
