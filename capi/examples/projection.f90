! The projection step of an incompressible flow in a closed box, round a heavy drop that moves.
! Each step solves -div(grad p / rho) = -div u, and adds the flux -grad p / rho to the velocity.
program projection
  use poisson_solve
  implicit none
  integer, parameter :: n = 64, dp = kind(1d0)
  real(dp), parameter :: h = 1d0 / n, dt = 0.01d0
  real(dp) :: u(0:n, n) = 0, v(n, 0:n) = 0, du(0:n, n), dv(n, 0:n), p(n, n), rho(n, n)
  type(c_ptr) :: grid
  type(poisson_report) :: report
  integer :: step, wall, i, j

  call check(poisson_grid_new(grid, 2, [n, n]))
  do wall = POISSON_XMIN, POISSON_YMAX
    call check(poisson_grid_set_wall(grid, wall, POISSON_NEUMANN, 0d0))
  end do

  do step = 1, 5
    do concurrent (i = 1:n, j = 1:n)
      rho(i, j) = merge(1000, 1, hypot(i * h - 0.5d0, j * h - 0.8d0 + 0.02d0 * step) < 0.15d0)
    end do
    v(:, 1:n - 1) = v(:, 1:n - 1) - 9.81d0 * dt

    call check(poisson_grid_set_conductivity(grid, POISSON_ALL_AXES, 1 / rho))
    call check(poisson_grid_solve(grid, -divergence(), p, report))
    call check(poisson_grid_get_flux(grid, POISSON_X, du))
    call check(poisson_grid_get_flux(grid, POISSON_Y, dv))
    u = u + du
    v = v + dv

    print '(a, i0, a, i0, a, es8.1)', "step ", step, ": ", report%iterations, &
      " iterations, largest divergence ", maxval(abs(divergence()))
    if (maxval(abs(divergence())) > 1d-6) error stop "the flow is not free of divergence"
  end do
  call check(poisson_grid_free(grid))

contains

  function divergence()
    real(dp) :: divergence(n, n)
    divergence = (u(1:, :) - u(:n - 1, :) + v(:, 1:) - v(:, :n - 1)) / h
  end function

  subroutine check(code)
    integer, intent(in) :: code
    if (code /= POISSON_OK) error stop poisson_last_error()
  end subroutine
end program
