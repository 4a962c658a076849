! poisson-solve from Fortran 2018. Compile this file with your own compiler.
!
! The names and rules are those of poisson_solve.h, with these differences:
! - A handle is a type(c_ptr), and what C may give as NULL is an optional argument.
! - A grid's field is a scalar or an array of any rank, with no count.
! - poisson_solver_new takes indices of either size, and strings are Fortran's.
! - `comm` is the communicator itself; with mpi_f08, comm%MPI_VAL.
module poisson_solve
  use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_funptr, c_loc, c_null_ptr, c_ptr, &
    c_size_t, dp => c_double, i4 => c_int32_t, i8 => c_int64_t
  implicit none
  private :: c_char, c_f_pointer, c_funptr, c_loc, c_null_ptr, c_size_t, dp, i4, i8
  private :: count_of, start_of, text_at

  integer(i4), parameter :: POISSON_OK = 0, POISSON_ERROR_NOT_SOLVED = 1, &
    POISSON_ERROR_INVALID = 2, POISSON_ERROR_NO_SOLUTION = 3, POISSON_ERROR_TOO_LARGE = 4, &
    POISSON_ERROR_INTERNAL = 5
  integer(i4), parameter :: POISSON_STATUS_CONVERGED = 0, POISSON_STATUS_ROUNDING_FLOOR = 1, &
    POISSON_STATUS_ILL_CONDITIONED = 2, POISSON_STATUS_MAX_ITERATIONS = 3, &
    POISSON_STATUS_INDEFINITE = 4, POISSON_STATUS_BREAKDOWN = 5, POISSON_STATUS_STOPPED = 6
  integer(i4), parameter :: POISSON_PRECOND_AUTO = 0, POISSON_PRECOND_NONE = 1, &
    POISSON_PRECOND_JACOBI = 2, POISSON_PRECOND_MG = 3, POISSON_PRECOND_AMG = 4, &
    POISSON_PRECOND_FFT = 5, POISSON_PRECOND_DIRECT = 6
  integer(i4), parameter :: POISSON_METHOD_AUTO = 0, POISSON_METHOD_CG = 1, &
    POISSON_METHOD_MINRES = 2, POISSON_METHOD_GMRES = 3
  integer(i4), parameter :: POISSON_ALL_AXES = -1, POISSON_X = 0, POISSON_Y = 1, POISSON_Z = 2
  integer(i4), parameter :: POISSON_XMIN = 0, POISSON_XMAX = 1, POISSON_YMIN = 2, &
    POISSON_YMAX = 3, POISSON_ZMIN = 4, POISSON_ZMAX = 5
  integer(i4), parameter :: POISSON_DIRICHLET = 0, POISSON_NEUMANN = 1, POISSON_ROBIN = 2, &
    POISSON_PERIODIC = 3, POISSON_OPEN = 4, POISSON_PINNED = 5, POISSON_FLOATING = 6

  type, bind(c) :: poisson_options
    real(dp) :: rtol, atol
    integer(i4) :: max_iterations, method, precond, balance, block_size
    type(c_ptr) :: points, near_null
    integer(i4) :: point_dimensions, near_null_count
  end type

  type, bind(c) :: poisson_report
    integer(i4) :: status, iterations
    real(dp) :: relative_residual, error_estimate, condition_estimate
  end type

  abstract interface
    ! Pass c_funloc of such a function.
    integer(i4) function poisson_callback(context, iteration, relative_residual) bind(c)
      import
      type(c_ptr), value :: context
      integer(i4), value :: iteration
      real(dp), value :: relative_residual
    end function
  end interface

  interface poisson_solver_new
    integer(i4) function poisson_solver_new(solver, rows, offsets, columns, values, base, options) &
        bind(c)
      import :: c_ptr, dp, i4, poisson_options
      type(c_ptr), intent(out) :: solver
      integer(i4), value :: rows, base
      integer(i4), intent(in) :: offsets(*), columns(*)
      real(dp), intent(in) :: values(*)
      type(poisson_options), intent(in), optional :: options
    end function

    integer(i4) function poisson_solver_new_i64(solver, rows, offsets, columns, values, base, &
        options) bind(c)
      import :: c_ptr, dp, i4, i8, poisson_options
      type(c_ptr), intent(out) :: solver
      integer(i8), value :: rows
      integer(i8), intent(in) :: offsets(*), columns(*)
      real(dp), intent(in) :: values(*)
      integer(i4), value :: base
      type(poisson_options), intent(in), optional :: options
    end function
  end interface

  interface
    type(poisson_options) function poisson_default_options() bind(c)
      import
    end function

    integer(i4) function poisson_set_threads(count) bind(c)
      import
      integer(i4), value :: count
    end function

    integer(i4) function poisson_solver_new_stencil(solver, dimensions, cells, periodic, centre, &
        west, east, south, north, bottom, top, options, comm) bind(c)
      import
      type(c_ptr), intent(out) :: solver
      integer(i4), value :: dimensions
      integer(i4), intent(in) :: cells(*)
      integer(i4), intent(in), optional :: periodic(*), comm
      real(dp), intent(in) :: centre(*), east(*), north(*)
      real(dp), intent(in), optional :: west(*), south(*), bottom(*), top(*)
      type(poisson_options), intent(in), optional :: options
    end function

    integer(i4) function poisson_solver_update(solver, values) bind(c)
      import
      type(c_ptr), value :: solver
      real(dp), intent(in) :: values(*)
    end function

    integer(i4) function poisson_solver_update_stencil(solver, centre, west, east, south, north, &
        bottom, top) bind(c)
      import
      type(c_ptr), value :: solver
      real(dp), intent(in) :: centre(*), east(*), north(*)
      real(dp), intent(in), optional :: west(*), south(*), bottom(*), top(*)
    end function

    integer(i4) function poisson_solver_solve(solver, b, x, report) bind(c)
      import
      type(c_ptr), value :: solver
      real(dp), intent(in) :: b(*)
      real(dp), intent(inout) :: x(*)
      type(poisson_report), intent(out), optional :: report
    end function

    integer(i4) function poisson_solver_solve_many(solver, count, b, x, reports) bind(c)
      import
      type(c_ptr), value :: solver
      integer(i4), value :: count
      real(dp), intent(in) :: b(*)
      real(dp), intent(inout) :: x(*)
      type(poisson_report), intent(out), optional :: reports(*)
    end function

    integer(i4) function poisson_solver_precondition(solver, r, z) bind(c)
      import
      type(c_ptr), value :: solver
      real(dp), intent(in) :: r(*)
      real(dp), intent(out) :: z(*)
    end function

    integer(i4) function poisson_solver_get_choices(solver, method, precond) bind(c)
      import
      type(c_ptr), value :: solver
      integer(i4), intent(out) :: method, precond
    end function

    integer(i4) function poisson_solver_set_tolerance(solver, rtol, atol, max_iterations) bind(c)
      import
      type(c_ptr), value :: solver
      real(dp), value :: rtol, atol
      integer(i4), value :: max_iterations
    end function

    integer(i4) function poisson_solver_set_callback(solver, callback, context) bind(c)
      import
      type(c_ptr), value :: solver, context
      type(c_funptr), value :: callback
    end function

    integer(i4) function poisson_solver_free(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end function

    integer(i4) function poisson_grid_new(grid, dimensions, cells, domain, options, comm) bind(c)
      import
      type(c_ptr), intent(out) :: grid
      integer(i4), value :: dimensions
      integer(i4), intent(in) :: cells(*)
      real(dp), intent(in), optional :: domain(*)
      type(poisson_options), intent(in), optional :: options
      integer(i4), intent(in), optional :: comm
    end function

    integer(i4) function poisson_grid_set_axisymmetric(grid) bind(c)
      import
      type(c_ptr), value :: grid
    end function

    integer(i4) function poisson_grid_set_tolerance(grid, rtol, atol, max_iterations) bind(c)
      import
      type(c_ptr), value :: grid
      real(dp), value :: rtol, atol
      integer(i4), value :: max_iterations
    end function

    integer(i4) function poisson_grid_set_callback(grid, callback, context) bind(c)
      import
      type(c_ptr), value :: grid, context
      type(c_funptr), value :: callback
    end function

    integer(i4) function poisson_grid_solve(grid, f, u, report) bind(c)
      import
      type(c_ptr), value :: grid
      real(dp), intent(in), optional :: f(*)
      real(dp), intent(inout) :: u(*)
      type(poisson_report), intent(out), optional :: report
    end function

    integer(i4) function poisson_grid_free(grid) bind(c)
      import
      type(c_ptr), value :: grid
    end function
  end interface

contains

  function poisson_last_error() result(message)
    character(:), allocatable :: message
    interface
      type(c_ptr) function last_error() bind(c, name="poisson_last_error")
        import
      end function
    end interface
    message = text_at(last_error())
  end function

  function poisson_status_name(status) result(name)
    integer(i4), intent(in) :: status
    character(:), allocatable :: name
    interface
      type(c_ptr) function status_name(status) bind(c, name="poisson_status_name")
        import
        integer(i4), value :: status
      end function
    end interface
    name = text_at(status_name(status))
  end function

  integer(i4) function poisson_grid_set_faces(grid, axis, faces) result(code)
    type(c_ptr), intent(in) :: grid
    integer(i4), intent(in) :: axis
    real(dp), intent(in), contiguous, target :: faces(..)
    interface
      integer(i4) function set_faces(grid, axis, faces, count) &
          bind(c, name="poisson_grid_set_faces")
        import
        type(c_ptr), value :: grid, faces
        integer(i4), value :: axis
        integer(i8), value :: count
      end function
    end interface
    code = set_faces(grid, axis, start_of(faces), count_of(faces))
  end function

  integer(i4) function poisson_grid_set_conductivity(grid, axis, values) result(code)
    type(c_ptr), intent(in) :: grid
    integer(i4), intent(in) :: axis
    real(dp), intent(in), contiguous, target :: values(..)
    interface
      integer(i4) function set_conductivity(grid, axis, values, count) &
          bind(c, name="poisson_grid_set_conductivity")
        import
        type(c_ptr), value :: grid, values
        integer(i4), value :: axis
        integer(i8), value :: count
      end function
    end interface
    code = set_conductivity(grid, axis, start_of(values), count_of(values))
  end function

  integer(i4) function poisson_grid_set_shift(grid, values) result(code)
    type(c_ptr), intent(in) :: grid
    real(dp), intent(in), contiguous, target :: values(..)
    interface
      integer(i4) function set_shift(grid, values, count) &
          bind(c, name="poisson_grid_set_shift")
        import
        type(c_ptr), value :: grid, values
        integer(i8), value :: count
      end function
    end interface
    code = set_shift(grid, start_of(values), count_of(values))
  end function

  integer(i4) function poisson_grid_set_wall(grid, wall, kind, values, transfer) result(code)
    type(c_ptr), intent(in) :: grid
    integer(i4), intent(in) :: wall, kind
    real(dp), intent(in), contiguous, target, optional :: values(..), transfer(..)
    interface
      integer(i4) function set_wall(grid, wall, kind, values, count, transfer, transfer_count) &
          bind(c, name="poisson_grid_set_wall")
        import
        type(c_ptr), value :: grid, values, transfer
        integer(i4), value :: wall, kind
        integer(i8), value :: count, transfer_count
      end function
    end interface
    code = set_wall(grid, wall, kind, start_of(values), count_of(values), &
      start_of(transfer), count_of(transfer))
  end function

  integer(i4) function poisson_grid_set_region(grid, number, mask, kind, values, transfer) &
      result(code)
    type(c_ptr), intent(in) :: grid
    integer(i4), intent(in) :: number, kind
    integer(i4), intent(in) :: mask(*)
    real(dp), intent(in), contiguous, target, optional :: values(..), transfer(..)
    interface
      integer(i4) function set_region(grid, number, mask, kind, values, count, transfer, &
          transfer_count) bind(c, name="poisson_grid_set_region")
        import
        type(c_ptr), value :: grid, values, transfer
        integer(i4), value :: number, kind
        integer(i4), intent(in) :: mask(*)
        integer(i8), value :: count, transfer_count
      end function
    end interface
    code = set_region(grid, number, mask, kind, start_of(values), count_of(values), &
      start_of(transfer), count_of(transfer))
  end function

  integer(i4) function poisson_grid_set_guess(grid, values) result(code)
    type(c_ptr), intent(in) :: grid
    real(dp), intent(in), contiguous, target :: values(..)
    interface
      integer(i4) function set_guess(grid, values, count) &
          bind(c, name="poisson_grid_set_guess")
        import
        type(c_ptr), value :: grid, values
        integer(i8), value :: count
      end function
    end interface
    code = set_guess(grid, start_of(values), count_of(values))
  end function

  integer(i4) function poisson_grid_get_flux(grid, axis, flux) result(code)
    type(c_ptr), intent(in) :: grid
    integer(i4), intent(in) :: axis
    real(dp), intent(inout), contiguous, target :: flux(..)
    interface
      integer(i4) function get_flux(grid, axis, flux, count) &
          bind(c, name="poisson_grid_get_flux")
        import
        type(c_ptr), value :: grid, flux
        integer(i4), value :: axis
        integer(i8), value :: count
      end function
    end interface
    code = get_flux(grid, axis, start_of(flux), count_of(flux))
  end function

  integer(i4) function poisson_grid_get_flows(grid, flows) result(code)
    type(c_ptr), intent(in) :: grid
    real(dp), intent(inout), contiguous, target :: flows(..)
    interface
      integer(i4) function get_flows(grid, flows, count) &
          bind(c, name="poisson_grid_get_flows")
        import
        type(c_ptr), value :: grid, flows
        integer(i8), value :: count
      end function
    end interface
    code = get_flows(grid, start_of(flows), count_of(flows))
  end function

  integer(i8) function count_of(values)
    real(dp), intent(in), optional :: values(..)
    count_of = 0
    if (present(values)) count_of = size(values, kind=i8)
  end function

  type(c_ptr) function start_of(values)
    real(dp), target, optional :: values(..)
    start_of = c_null_ptr
    if (count_of(values) > 0) start_of = c_loc(values)
  end function

  function text_at(start) result(text)
    type(c_ptr), intent(in) :: start
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(start, letters, [strlen(start)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function
end module
