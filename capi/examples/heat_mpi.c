// Heat through a cube of two materials, of which each rank holds some layers: mpirun -n 2 heat_mpi
#include <math.h>
#include <mpi.h>
#include <poisson_solve.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 32 };

static void check(int code) {
    if (code == POISSON_OK) return;
    fprintf(stderr, "%s\n", poisson_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int rank, ranks, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int32_t first = rank * N / ranks, cells[3] = {N, N, (rank + 1) * N / ranks - first};
    int32_t comm = MPI_Comm_c2f(MPI_COMM_WORLD), count = N * N * cells[2];
    double *k = malloc(count * sizeof *k), *u = malloc(count * sizeof *u), flows[6];
    for (int cell = 0; cell < count; cell++) k[cell] = first + cell / (N * N) < N / 4 ? 1 : 3;

    poisson_grid *grid;
    const double zero = 0, one = 1;
    check(poisson_grid_new(&grid, 3, cells, NULL, NULL, &comm));
    check(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, k, count));
    for (int wall = POISSON_XMIN; wall <= POISSON_YMAX; wall++)
        check(poisson_grid_set_wall(grid, wall, POISSON_NEUMANN, &zero, 1, NULL, 0));
    check(poisson_grid_set_wall(grid, POISSON_ZMIN, POISSON_DIRICHLET, &one, 1, NULL, 0));
    check(poisson_grid_solve(grid, NULL, u, NULL));
    check(poisson_grid_get_flows(grid, flows, 6));
    check(poisson_grid_free(grid));

    // The resistances 1/4 and 3/4 / 3 are in series.
    if (rank == 0) printf("the flow is %.6f\n", flows[POISSON_ZMIN]);
    free(k);
    free(u);
    MPI_Finalize();
    return fabs(flows[POISSON_ZMIN] - 2) > 1e-6;
}
