# Builds the libraries with Cargo, and installs them with all that C, C++ and Fortran need.
cmake_minimum_required(VERSION 3.20)
file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(poisson-solve VERSION ${version} LANGUAGES C)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(POISSON_SOLVE_MPI "Let the stencil and grid calls take a communicator" OFF)
set(POISSON_SOLVE_TARGET_DIR "${PROJECT_BINARY_DIR}/target" CACHE PATH "Where Cargo builds")
set(POISSON_SOLVE_CARGO_FLAGS "" CACHE STRING "More flags for cargo build, as a list")
find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)

set(flags --locked --target-dir "${POISSON_SOLVE_TARGET_DIR}" ${POISSON_SOLVE_CARGO_FLAGS})
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(built "${POISSON_SOLVE_TARGET_DIR}/debug/libpoisson_solve_capi")
else()
  set(built "${POISSON_SOLVE_TARGET_DIR}/release/libpoisson_solve_capi")
  list(APPEND flags --release)
endif()

# What the static library leaves to the linker.
set(system_libraries pthread m ${CMAKE_DL_LIBS})
if(POISSON_SOLVE_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  list(APPEND flags --features mpi)
  set(environment "MPICC=${MPI_C_COMPILER}")
  set(mpi_libraries ${MPI_C_LIBRARIES})
endif()

# build.rs gives the shared library this name.
set(abi ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(APPLE)
  set(shared libpoisson_solve.${abi}.dylib)
else()
  set(shared libpoisson_solve.so.${abi})
endif()
set(link libpoisson_solve${CMAKE_SHARED_LIBRARY_SUFFIX})
set(lib "${PROJECT_BINARY_DIR}/lib")
file(MAKE_DIRECTORY "${lib}")

add_custom_target(libraries ALL
  COMMAND ${CMAKE_COMMAND} -E env ${environment} ${CARGO} build ${flags}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different "${built}.a" "${lib}/libpoisson_solve.a"
  COMMAND ${CMAKE_COMMAND} -E copy_if_different "${built}${CMAKE_SHARED_LIBRARY_SUFFIX}" "${lib}/${shared}"
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${shared} "${lib}/${link}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

# Both files find the rest from their own place, so the prefix can be given when installing.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/poisson-solve)
configure_package_config_file(cmake/poisson-solve-config.cmake.in poisson-solve-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(poisson-solve-config-version.cmake COMPATIBILITY SameMinorVersion)
file(RELATIVE_PATH to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE private_flags)
string(JOIN " " private_flags ${mpi_libraries} ${private_flags})
configure_file(cmake/poisson-solve.pc.in poisson-solve.pc @ONLY)

install(FILES include/poisson_solve.h fortran/poisson_solve.f90 TYPE INCLUDE)
install(DIRECTORY "${lib}/" TYPE LIB USE_SOURCE_PERMISSIONS)
install(FILES "${PROJECT_BINARY_DIR}/poisson-solve-config.cmake"
  "${PROJECT_BINARY_DIR}/poisson-solve-config-version.cmake" DESTINATION ${package_dir})
install(FILES "${PROJECT_BINARY_DIR}/poisson-solve.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
