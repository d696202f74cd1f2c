cmake_minimum_required(VERSION 3.26...3.31)
project(pyevdtl LANGUAGES CXX)

option(PYEVDTL_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(PYEVDTL_WERROR "Treat compiler warnings and register spills as errors" OFF)
set(PYEVDTL_CUDA auto CACHE STRING
  "auto (Turing to Hopper plus PTX, if nvcc is found), OFF, native, or architectures such as 80,90")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS csrc/cpu/*.cpp csrc/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_include_directories(_core PRIVATE csrc .)
target_link_libraries(_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# Without contraction every vector path rounds a representation alike. The next two let loops with selects and
# square roots vectorise, and change no value.
target_compile_options(_core PRIVATE
  -ffp-contract=off -fno-trapping-math -fno-math-errno -Wall -Wextra -Wno-psabi
  $<$<BOOL:${PYEVDTL_WERROR}>:-Werror>)

set_source_files_properties(
  csrc/cpu/convolutions.cpp csrc/cpu/correlation_map.cpp csrc/cpu/divergence.cpp
  csrc/cpu/neighbourhood.cpp csrc/cpu/neighbourhood_channels.cpp csrc/cpu/patches.cpp
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

if(PYEVDTL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(_core PRIVATE ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  target_link_options(_core PRIVATE ${sanitizers})
endif()

if(PYEVDTL_CUDA)
  include(cuda/build.cmake)
endif()

install(TARGETS _core LIBRARY DESTINATION pyevdtl)
