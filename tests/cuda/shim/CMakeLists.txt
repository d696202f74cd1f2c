# The extension with its CUDA sources compiled as C++ over the shim. For tests only.
cmake_minimum_required(VERSION 3.26...3.31)
project(shim LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB kernels ${SOURCES}/cuda/*.cu)
file(GLOB rest ${SOURCES}/csrc/cpu/*.cpp ${SOURCES}/csrc/bindings/*.cpp)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
set_source_files_properties(${kernels} threads.cpp PROPERTIES COMPILE_OPTIONS -O1)

pybind11_add_module(_core NO_EXTRAS ${kernels} ${rest} runtime.cpp threads.cpp)
target_include_directories(_core PRIVATE . ${SOURCES} ${SOURCES}/csrc)
# A small workspace makes rows take turns in small tests. Fortified longjmp refuses other stacks.
target_compile_definitions(_core PRIVATE EV_CUDA=1 EV_WORKSPACE_BYTES=40000)
target_compile_options(_core PRIVATE
  -ffp-contract=off -fno-strict-aliasing -U_FORTIFY_SOURCE -fcf-protection=none -Wno-psabi)
