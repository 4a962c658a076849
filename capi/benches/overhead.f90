! The solves of overhead.rs, from Fortran, and the same matrix as a stencil.
program overhead
  use poisson_solve
  implicit none
  integer, parameter :: n = 1000, dp = kind(1d0), long = selected_int_kind(18)
  integer, parameter :: steps(5) = [-n, -1, 0, 1, n]
  character(24), parameter :: names(4) = [character(24) :: "CSR, set-up and solve", &
    "CSR, a later solve", "grid, a later solve", "stencil, set-up, solve"]
  real(dp), allocatable :: k(:, :), x(:, :), values(:), centre(:, :), side(:, :)
  integer, allocatable :: offsets(:), columns(:)
  integer(long) :: began, ended, rate, least
  integer :: i, j, at, last, job, run
  logical :: is_inside(5)
  type(c_ptr) :: solver, grid, fresh
  type(poisson_report) :: report

  allocate (k(n, n), x(n, n), offsets(n * n + 1), columns(5 * n * n), values(5 * n * n))
  last = 0
  offsets(1) = 1
  do j = 1, n
    do i = 1, n
      k(i, j) = 2 + sin(0.01d0 * (i - 1 + 2 * (j - 1)))
      is_inside = [j > 1, i > 1, .true., i < n, j < n]
      do at = 1, 5
        if (.not. is_inside(at)) cycle
        last = last + 1
        columns(last) = i + n * (j - 1) + steps(at)
        values(last) = merge(4 + 1d-5 * k(i, j), -1d0, at == 3)
      end do
      offsets(i + n * (j - 1) + 1) = last + 1
    end do
  end do
  allocate (centre, source=4 + 1d-5 * k)
  allocate (side(n, n), source=-1d0)
  call check(poisson_solver_new(solver, n * n, offsets, columns, values, 1))
  call check(poisson_grid_new(grid, 2, [n, n]))
  call check(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, k))

  do job = 1, 4
    least = huge(least)
    do run = 1, 15
      call system_clock(began, rate)
      if (job /= 3) x = 0
      select case (job)
      case (1, 4)
        if (job == 1) call check(poisson_solver_new(fresh, n * n, offsets, columns, values, 1))
        if (job == 4) call check(poisson_solver_new_stencil(fresh, 2, [n, n], centre=centre, &
          east=side, north=side))
        call check(poisson_solver_solve(fresh, k, x, report))
        call check(poisson_solver_free(fresh))
      case (2)
        call check(poisson_solver_solve(solver, k, x, report))
      case (3)
        call check(poisson_grid_set_guess(grid, 0d0))
        call check(poisson_grid_solve(grid, k, x, report))
      end select
      call system_clock(ended)
      least = min(least, ended - began)
    end do
    print '(a, f8.2, a, i4, a)', names(job), 1d3 * least / rate, " ms", report%iterations, &
      " iterations"
  end do

contains

  subroutine check(code)
    integer, intent(in) :: code
    if (code /= POISSON_OK) error stop poisson_last_error()
  end subroutine
end program
