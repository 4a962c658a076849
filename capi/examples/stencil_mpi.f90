! A code's own 5-point matrix, of which each rank holds some rows of cells: mpirun -n 2 stencil_mpi
program stencil_mpi
  use mpi
  use poisson_solve
  implicit none
  integer, parameter :: n = 199, dp = kind(1d0)
  real(dp), parameter :: h = 1d0 / (n + 1), pi = acos(-1d0)
  real(dp), allocatable :: centre(:, :), side(:, :), exact(:, :), u(:, :)
  type(c_ptr) :: solver
  type(poisson_report) :: report
  integer :: rank, ranks, first, last, provided, ierror, i, j

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  first = rank * n / ranks + 1
  last = (rank + 1) * n / ranks

  ! The Laplacian, with u = 0 just beyond the walls. It may have either sign.
  allocate (centre(n, first:last), source=-4 / h**2)
  allocate (side(n, first:last), source=1 / h**2)
  allocate (u(n, first:last), exact(n, first:last), source=0d0)
  do concurrent (i = 1:n, j = first:last)
    exact(i, j) = sin(pi * i * h) * sin(pi * j * h)
  end do

  call check(poisson_solver_new_stencil(solver, 2, shape(u), centre=centre, east=side, north=side, &
    comm=MPI_COMM_WORLD))
  call check(poisson_solver_solve(solver, -2 * pi**2 * exact, u, report))
  call check(poisson_solver_free(solver))

  if (rank == 0) print '(a, a, i0, a)', poisson_status_name(report%status), " after ", &
    report%iterations, " iterations"
  if (maxval(abs(u - exact)) > h**2) error stop "the error is not of second order"
  deallocate (centre, side, exact, u)
  call MPI_Finalize(ierror)

contains

  subroutine check(code)
    integer, intent(in) :: code
    if (code /= POISSON_OK) error stop poisson_last_error()
  end subroutine
end program
