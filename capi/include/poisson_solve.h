// poisson-solve: sparse systems and Poisson problems, from C and C++.
//
// Errors
//   A call returns POISSON_OK, or an error whose message is then in poisson_last_error(). No call
//   prints or exits. A pointer may be NULL only where its comment says so; otherwise that is an
//   error, as are a bad size or index. What cannot be checked is that a pointer leads to as many
//   values as stated, and that a handle has not been freed.
//
// Ownership
//   Every array stays the caller's, and is not used after the call returns: what is needed later
//   is copied. A handle is the caller's to free, once. Strings are the library's.
//
// Threads
//   Calls on different handles may run at once. A handle may move between threads, but serves one
//   call at a time; another, also from its own callback, is refused. Only its `free` must not
//   overlap with another call. Callbacks and MPI calls are made on the calling thread.
//
// Arrays on a box
//   x runs fastest: u[nz][ny][nx] in C, u(nx, ny, nz) in Fortran, with no halo.
//
// MPI
//   `comm` points to what MPI_Comm_c2f gives, or is NULL in one process. With it, the last of
//   `cells` is this rank's own number of layers, which may be 0, and each array is this rank's
//   slab. The slabs are stacked in the order of the ranks. Every rank makes the same calls on that
//   handle in the same order, and an error on one is an error on all.

#ifndef POISSON_SOLVE_H
#define POISSON_SOLVE_H

// Generated from capi/src by `UPDATE_HEADER=1 cargo test -p poisson-solve-header`.

#include <stdint.h>

// The call succeeded.
#define POISSON_OK 0

// The iteration ended without a solution. The report says how, and the last iterate is written.
#define POISSON_ERROR_NOT_SOLVED 1

// An argument is wrong, or an option does not suit the problem.
#define POISSON_ERROR_INVALID 2

// The system is singular, and its right-hand side is out of range.
#define POISSON_ERROR_NO_SOLUTION 3

// The problem is past a limit, or past the memory at hand.
#define POISSON_ERROR_TOO_LARGE 4

// A fault in the library. The handle can only be freed.
#define POISSON_ERROR_INTERNAL 5

// Chosen from the matrix, and changed if it converges slowly.
#define POISSON_PRECOND_AUTO 0

// None.
#define POISSON_PRECOND_NONE 1

// The diagonal.
#define POISSON_PRECOND_JACOBI 2

// Geometric multigrid, for 5- and 7-point matrices.
#define POISSON_PRECOND_MG 3

// Algebraic multigrid.
#define POISSON_PRECOND_AMG 4

// Transforms, for a box whose stencil separates along the axes.
#define POISSON_PRECOND_FFT 5

// A sparse factorisation.
#define POISSON_PRECOND_DIRECT 6

// CG wherever it can serve, and otherwise the method that suits the matrix.
#define POISSON_METHOD_AUTO 0

// Conjugate gradients, for a definite matrix.
#define POISSON_METHOD_CG 1

// MINRES, for any symmetric matrix.
#define POISSON_METHOD_MINRES 2

// Restarted GMRES, for any matrix.
#define POISSON_METHOD_GMRES 3

// Every axis.
#define POISSON_ALL_AXES -1

// The axis along which cells are adjacent in memory.
#define POISSON_X 0

// The second axis.
#define POISSON_Y 1

// The third axis.
#define POISSON_Z 2

// The wall at the lowest x.
#define POISSON_XMIN 0

// The wall at the highest x.
#define POISSON_XMAX 1

// The wall at the lowest y.
#define POISSON_YMIN 2

// The wall at the highest y.
#define POISSON_YMAX 3

// The wall at the lowest z.
#define POISSON_ZMIN 4

// The wall at the highest z.
#define POISSON_ZMAX 5

// The values are u, on the surface.
#define POISSON_DIRICHLET 0

// The values are the inflow k du/dn, for each unit of area.
#define POISSON_NEUMANN 1

// The inflow is transfer (values - u).
#define POISSON_ROBIN 2

// A wall is joined to the opposite one, which must be periodic too.
#define POISSON_PERIODIC 3

// Free space goes on beyond a wall.
#define POISSON_OPEN 4

// The values are u, at the centres of a region's cells.
#define POISSON_PINNED 5

// A region is a conductor of unknown value. The one value is its net flow.
#define POISSON_FLOATING 6

// Solved: a fresh residual meets the tolerance, and so does the estimated error.
#define POISSON_STATUS_CONVERGED 0

// Solved, as well as double precision allows; the error is under 1e-3 of the largest value.
#define POISSON_STATUS_ROUNDING_FLOOR 1

// Double precision allows no better, but the error may be larger than that.
#define POISSON_STATUS_ILL_CONDITIONED 2

// The limit on iterations came first.
#define POISSON_STATUS_MAX_ITERATIONS 3

// CG was asked for, and the matrix is not definite.
#define POISSON_STATUS_INDEFINITE 4

// The iteration diverged, stagnated or met a NaN.
#define POISSON_STATUS_BREAKDOWN 5

// The callback stopped it, or an error came before it began.
#define POISSON_STATUS_STOPPED 6

// -div(k grad u) + c u = f on a box, by cell-centred finite volumes.
//
// Where a call takes `values` and their `count`, that is 1 for a constant, or else one for each
// cell. The values themselves are checked by the next solve. Any part may be set again between
// solves, and the preconditioner is kept for as long as it stays good.
typedef struct poisson_grid poisson_grid;

// A matrix with its preconditioner.
typedef struct poisson_solver poisson_solver;

// How to solve. Start from poisson_default_options(); a NULL in its place means the same.
typedef struct {
  // Converged when |r| <= rtol |b|, and the error is within about 100 rtol of the solution's
  // spread. The default is 1e-8.
  double rtol;
  // Also converged when |r| <= atol. The default is 0.
  double atol;
  // The most steps. The default, -1, is ten for each unknown, and at least 1000.
  int32_t max_iterations;
  // A POISSON_METHOD_ constant. Grids and several ranks have CG alone.
  int32_t method;
  // A POISSON_PRECOND_ constant.
  int32_t precond;
  // If not 0, the net source of a singular system is subtracted instead of refused.
  int32_t balance;
  // The unknowns of each node, which are adjacent. The default, 0, finds it from the matrix.
  int32_t block_size;
  // For elasticity, the coordinates of each node in turn; or NULL. It needs block_size.
  const double *points;
  // The matrix's smooth errors, one vector after another; or NULL.
  const double *near_null;
  // How many coordinates each of the points has: 2 or 3.
  int32_t point_dimensions;
  // How many vectors near_null has.
  int32_t near_null_count;
} poisson_options;

// Called after each step, with the context that it was set with. Returning anything but 0 stops
// the run, on all the ranks. It must not throw or jump out.
typedef int32_t (*poisson_callback)(void *context, int32_t iteration, double relative_residual);

// The outcome of one solve.
typedef struct {
  // A POISSON_STATUS_ constant.
  int32_t status;
  // The number of Krylov steps.
  int32_t iterations;
  // |b - A x| / |b|, computed afresh from the solution.
  double relative_residual;
  // The estimated largest error of the solution, over its spread. NaN if it is not known.
  double error_estimate;
  // The preconditioned matrix's condition number, from below. NaN unless the method is CG.
  double condition_estimate;
} poisson_report;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of the last call that failed on this thread, or "". It lasts until the next fails.
const char *poisson_last_error(void);

// Starts a problem with k = 1, c = 0, and u = 0 on every wall. `cells` has a value for each of the
// 2 or 3 `dimensions`, x first. `domain` is xmin, xmax, ymin, ymax and so on, of the whole box; if
// it is NULL, the cells are square and x runs from 0 to 1. `options` and `comm` may be NULL. On
// failure `*grid` is NULL.
int32_t poisson_grid_new(poisson_grid **grid,
                         int32_t dimensions,
                         const int32_t *cells,
                         const double *domain,
                         const poisson_options *options,
                         const int32_t *comm);

// Grades an axis by the rising coordinates of its faces, of which the whole box has one more than
// its cells.
int32_t poisson_grid_set_faces(poisson_grid *grid,
                               int32_t axis,
                               const double *faces,
                               int64_t count);

// Revolves a 2D grid about its y axis, so that x is the radius.
int32_t poisson_grid_set_axisymmetric(poisson_grid *grid);

// Sets k along one axis, or along POISSON_ALL_AXES. Where it is 0, a cell is an insulating solid.
int32_t poisson_grid_set_conductivity(poisson_grid *grid,
                                      int32_t axis,
                                      const double *values,
                                      int64_t count);

// Sets c, which is never negative.
int32_t poisson_grid_set_shift(poisson_grid *grid, const double *values, int64_t count);

// Sets a wall's condition: POISSON_DIRICHLET, NEUMANN, ROBIN, PERIODIC or OPEN. Its arrays have
// one value, or one for each cell on the wall; those that the kind has no use for may be NULL.
// New `values` alone need no new set-up.
int32_t poisson_grid_set_wall(poisson_grid *grid,
                              int32_t wall,
                              int32_t kind,
                              const double *values,
                              int64_t count,
                              const double *transfer,
                              int64_t transfer_count);

// Makes a region of the cells where `mask` is not 0, with the condition POISSON_DIRICHLET,
// NEUMANN, ROBIN, PINNED or FLOATING. `number` counts from 1: it replaces that region, or adds the
// next. Where regions overlap, the later wins.
int32_t poisson_grid_set_region(poisson_grid *grid,
                                int32_t number,
                                const int32_t *mask,
                                int32_t kind,
                                const double *values,
                                int64_t count,
                                const double *transfer,
                                int64_t transfer_count);

// Sets where the next solve starts. Otherwise that is the last solution, or 0.
int32_t poisson_grid_set_guess(poisson_grid *grid, const double *values, int64_t count);

// Changes those three options for later solves.
int32_t poisson_grid_set_tolerance(poisson_grid *grid,
                                   double rtol,
                                   double atol,
                                   int32_t max_iterations);

// Sets what later solves call after each step. Both may be NULL. `context` stays the caller's.
int32_t poisson_grid_set_callback(poisson_grid *grid, poisson_callback callback, void *context);

// Solves for the source `f`, and writes the solution to `u`, with NaN in solids. Each has a value
// for each cell, and they may be one array. `f` may be NULL for no source, and so may `report`. In
// one process, a solve after the first allocates nothing, unless the matrix has changed, a
// guess was set, or a region floats.
int32_t poisson_grid_solve(poisson_grid *grid, const double *f, double *u, poisson_report *report);

// Writes the last solution's -k du/d(axis) on each face across `axis`. There is one more of those
// along it than there are cells, and `count` in all. It does not run on several ranks.
int32_t poisson_grid_get_flux(poisson_grid *grid, int32_t axis, double *flux, int64_t count);

// Writes the last solution's inflow through each of the 4 or 6 walls, and then from each region:
// `count` in all.
int32_t poisson_grid_get_flows(poisson_grid *grid, double *flows, int64_t count);

// Frees a grid problem. NULL is allowed.
int32_t poisson_grid_free(poisson_grid *grid);

// The options that suit every system.
poisson_options poisson_default_options(void);

// A status as a word, such as "converged".
const char *poisson_status_name(int32_t status);

// Sets up a solver for a square matrix in compressed rows, with both its triangles. `offsets` has
// rows + 1 values. They and `columns` count from `base`, which is 0 or 1. Rows need not be sorted,
// and duplicates add up. `options` may be NULL. On failure `*solver` is NULL.
int32_t poisson_solver_new(poisson_solver **solver,
                           int32_t rows,
                           const int32_t *offsets,
                           const int32_t *columns,
                           const double *values,
                           int32_t base,
                           const poisson_options *options);

// poisson_solver_new with 64-bit indices. The limit is 2^32 - 2 rows and as many entries.
int32_t poisson_solver_new_i64(poisson_solver **solver,
                               int64_t rows,
                               const int64_t *offsets,
                               const int64_t *columns,
                               const double *values,
                               int32_t base,
                               const poisson_options *options);

// Sets up a solver for a 5- or 7-point matrix on a box of 2 or 3 `dimensions`. `cells` and
// `periodic` have a value for each axis, x first. Each other array has one for each cell: that
// row's entry on the diagonal, or for the cell before or after it along x, y and z. Entries that
// reach past a wall that is not periodic do not count.
//
// `west`, `south` and `bottom` may all be NULL if the matrix is symmetric. So may `bottom` and
// `top` in 2D, and `periodic`, `options` and `comm`. On failure `*solver` is NULL.
int32_t poisson_solver_new_stencil(poisson_solver **solver,
                                   int32_t dimensions,
                                   const int32_t *cells,
                                   const int32_t *periodic,
                                   const double *centre,
                                   const double *west,
                                   const double *east,
                                   const double *south,
                                   const double *north,
                                   const double *bottom,
                                   const double *top,
                                   const poisson_options *options,
                                   const int32_t *comm);

// Takes new values for a CSR matrix, in the places of the first. The preconditioner is kept for as
// long as it stays good. After a failure the solver has its earlier matrix.
int32_t poisson_solver_update(poisson_solver *solver, const double *values);

// poisson_solver_update for a stencil, with the arrays of poisson_solver_new_stencil.
int32_t poisson_solver_update_stencil(poisson_solver *solver,
                                      const double *centre,
                                      const double *west,
                                      const double *east,
                                      const double *south,
                                      const double *north,
                                      const double *bottom,
                                      const double *top);

// Solves A x = b, from the guess in `x`. `report` may be NULL. In one process, a solve after the
// first allocates nothing, unless an automatic choice changes.
int32_t poisson_solver_solve(poisson_solver *solver,
                             const double *b,
                             double *x,
                             poisson_report *report);

// Solves for `count` right-hand sides, which lie one after another in `b`, as their guesses do in
// `x`. It can be quicker than a solve for each. `reports` has `count` places, or is NULL.
int32_t poisson_solver_solve_many(poisson_solver *solver,
                                  int32_t count,
                                  const double *b,
                                  double *x,
                                  poisson_report *reports);

// Applies the preconditioner once, for the caller's own iteration: z is about A^-1 r. It does not
// run on several ranks.
int32_t poisson_solver_precondition(poisson_solver *solver, const double *r, double *z);

// Writes the POISSON_METHOD_ and POISSON_PRECOND_ constants of what is in use. A solve may change
// what was chosen automatically.
int32_t poisson_solver_get_choices(poisson_solver *solver, int32_t *method, int32_t *precond);

// Changes those three options for later solves.
int32_t poisson_solver_set_tolerance(poisson_solver *solver,
                                     double rtol,
                                     double atol,
                                     int32_t max_iterations);

// Sets what later solves call after each step. Both may be NULL. `context` stays the caller's.
int32_t poisson_solver_set_callback(poisson_solver *solver,
                                    poisson_callback callback,
                                    void *context);

// Frees a solver. NULL is allowed.
int32_t poisson_solver_free(poisson_solver *solver);

// Sets how many threads serve this thread's calls, itself included. It must come before this
// thread's first call on a handle. The default is RAYON_NUM_THREADS if that is set, and else one
// for each core, shared among the ranks on this machine. Results do not depend on it.
int32_t poisson_set_threads(int32_t count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* POISSON_SOLVE_H */
