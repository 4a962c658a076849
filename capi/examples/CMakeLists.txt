# cmake -S . -B build -DCMAKE_PREFIX_PATH=DIR && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(poisson-solve-examples LANGUAGES C Fortran)
find_package(poisson-solve 0.1 REQUIRED)

add_executable(csr csr.c)
target_link_libraries(csr poisson-solve::shared)

add_executable(projection projection.f90)
target_link_libraries(projection poisson-solve::fortran poisson-solve::static)

if(poisson-solve_MPI_FOUND)
  find_package(MPI REQUIRED)
  add_executable(heat_mpi heat_mpi.c)
  target_link_libraries(heat_mpi poisson-solve::shared MPI::MPI_C m)
  add_executable(stencil_mpi stencil_mpi.f90)
  target_link_libraries(stencil_mpi poisson-solve::fortran poisson-solve::static MPI::MPI_Fortran)
endif()
