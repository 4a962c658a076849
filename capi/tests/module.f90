! Calls each of the module's procedures, so that a wrong interface shows.
module callbacks
  use poisson_solve
  use, intrinsic :: iso_c_binding
  implicit none
contains
  integer(c_int32_t) function note(context, iteration, relative_residual) bind(c)
    type(c_ptr), value :: context
    integer(c_int32_t), value :: iteration
    real(c_double), value :: relative_residual
    real(c_double), pointer :: last
    call c_f_pointer(context, last)
    last = relative_residual
    note = merge(1, 0, iteration == 1)
  end function
end module

program check_module
  use callbacks
  implicit none
  real(c_double), parameter :: values(4) = [2, -1, -1, 2], ones(4, 3) = 1
  real(c_double) :: x(2, 2) = 0, u(4, 3) = 0, halo(0:5, 0:4) = -1, flux(5, 3), flows(5)
  real(c_double), target :: last = -1
  procedure(poisson_callback), pointer :: callback
  integer :: mask(4, 3) = 0, method, precond
  type(c_ptr) :: solver, grid
  type(poisson_options) :: options
  type(poisson_report) :: reports(2)

  callback => note
  call ok(poisson_set_threads(1))
  options = poisson_default_options()
  options%precond = POISSON_PRECOND_NONE
  options%method = POISSON_METHOD_GMRES
  call ok(poisson_solver_new(solver, 2, [1, 3, 5], [1, 2, 1, 2], values, 1, options))
  call ok(poisson_solver_solve_many(solver, 2, [0d0, 3d0, 3d0, 0d0], x, reports))
  call near([x], [1, 2, 2, 1] * 1d0)
  if (poisson_status_name(reports(2)%status) /= "converged") error stop "the report"
  call ok(poisson_solver_get_choices(solver, method, precond))
  if (method /= options%method .or. precond /= options%precond) error stop "the choices"
  call ok(poisson_solver_free(solver))

  options = poisson_default_options()
  options%precond = POISSON_PRECOND_JACOBI
  call ok(poisson_solver_new(solver, 2_c_int64_t, int([0, 2, 4], c_int64_t), &
    int([0, 1, 0, 1], c_int64_t), values, 0, options))
  call ok(poisson_solver_update(solver, 2 * values))
  call ok(poisson_solver_precondition(solver, [4d0, 8d0], x))
  call near(x(:, 1), [1d0, 2d0])
  call ok(poisson_solver_set_tolerance(solver, 1d-10, 0d0, -1))
  call ok(poisson_solver_set_callback(solver, c_funloc(callback), c_loc(last)))
  if (poisson_solver_solve(solver, [1d0, 0d0], x) /= POISSON_ERROR_NOT_SOLVED) error stop "no stop"
  if (index(poisson_last_error(), "callback") == 0 .or. last <= 0) error stop "the callback"
  call ok(poisson_solver_free(solver))

  call ok(poisson_solver_new_stencil(solver, 2, [4, 3], [1, 1], 5 * ones, east=-ones, north=-ones))
  call ok(poisson_solver_update_stencil(solver, 6 * ones, -ones, -ones, -ones, -ones))
  call ok(poisson_solver_solve(solver, 2 * ones, u))
  call near([u], [ones])
  call ok(poisson_solver_free(solver))

  ! A channel from u = 1 to a cooled solid: a resistance of 0.75 / 3 and one of 1 / 4.
  halo(1:4, 1:3) = 3
  mask(4, :) = 1
  call ok(poisson_grid_new(grid, 2, [4, 3], [0d0, 1d0, 0d0, 1d0]))
  call ok(poisson_grid_set_faces(grid, POISSON_Y, [0d0, 0.1d0, 0.5d0, 1d0]))
  call ok(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, halo(1:4, 1:3)))
  call ok(poisson_grid_set_shift(grid, 0d0))
  call ok(poisson_grid_set_wall(grid, POISSON_XMIN, POISSON_DIRICHLET, ones(1, :)))
  call ok(poisson_grid_set_wall(grid, POISSON_YMIN, POISSON_PERIODIC))
  call ok(poisson_grid_set_wall(grid, POISSON_YMAX, POISSON_PERIODIC))
  call ok(poisson_grid_set_region(grid, 1, mask, POISSON_ROBIN, 0d0, 4 * ones))
  call ok(poisson_grid_set_guess(grid, u))
  call ok(poisson_grid_set_tolerance(grid, 1d-10, 0d0, 100))
  call ok(poisson_grid_set_callback(grid, c_null_funptr, c_null_ptr))
  call ok(poisson_grid_solve(grid, u=u))
  call ok(poisson_grid_get_flux(grid, POISSON_X, flux))
  call ok(poisson_grid_get_flows(grid, flows))
  call near([flux(2, 3), flows(1), flows(5)], [2d0, 2d0, -2d0])
  call ok(poisson_grid_set_axisymmetric(grid))
  if (poisson_grid_set_shift(grid, flows) /= POISSON_ERROR_INVALID) error stop "the count"
  call ok(poisson_grid_free(grid))

contains

  subroutine ok(code)
    integer, intent(in) :: code
    if (code /= POISSON_OK) error stop poisson_last_error()
  end subroutine

  subroutine near(found, exact)
    real(c_double), intent(in) :: found(:), exact(:)
    if (.not. all(abs(found - exact) < 1d-7)) error stop "a wrong value"
  end subroutine
end program
