# Checks of the installed files; .ci/capi runs them.
cmake_minimum_required(VERSION 3.20)
project(poisson-solve-tests LANGUAGES C Fortran)
find_package(poisson-solve 0.1 REQUIRED)
find_package(Threads REQUIRED)

foreach(name matrices grids resources)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} poisson-solve::shared Threads::Threads m)
endforeach()

add_executable(module module.f90)
target_link_libraries(module poisson-solve::fortran poisson-solve::shared)

if(poisson-solve_MPI_FOUND)
  find_package(MPI REQUIRED COMPONENTS C)
  add_executable(ranks ranks.c)
  target_link_libraries(ranks poisson-solve::shared MPI::MPI_C m)
endif()
