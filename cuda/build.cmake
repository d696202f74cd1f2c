# Adds the CUDA back end to _core.
include(CheckLanguage)
check_language(CUDA)

string(TOLOWER "${PYEVDTL_CUDA}" wanted)
if(wanted STREQUAL "auto" AND NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No working nvcc was found, so this build is for the CPU alone")
  return()
elseif(wanted MATCHES "^(auto|on)$")
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)
else()
  string(REPLACE "," ";" CMAKE_CUDA_ARCHITECTURES "${wanted}")
endif()

enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.0)
  message(FATAL_ERROR "The kernels need CUDA 12 or later, but nvcc is ${CMAKE_CUDA_COMPILER_VERSION}. "
    "For the CPU alone, add -C cmake.define.PYEVDTL_CUDA=OFF")
endif()

file(GLOB kernels CONFIGURE_DEPENDS cuda/*.cu)
add_library(kernels OBJECT ${kernels})
set_target_properties(kernels PROPERTIES
  CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_include_directories(kernels PRIVATE csrc .)
target_compile_options(kernels PRIVATE --threads=0 -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  $<$<BOOL:${PYEVDTL_WERROR}>:--Werror=all-warnings -Xptxas=--warning-as-error>)

# As on the CPU, a deviation of equal times must cancel to exactly 0.
set_source_files_properties(cuda/representations.cu PROPERTIES COMPILE_OPTIONS --fmad=false)

# The static runtime finds the driver on first use, so the module imports without one.
find_package(CUDAToolkit REQUIRED)
target_link_libraries(_core PRIVATE kernels CUDA::cudart_static)
target_compile_definitions(_core PRIVATE EV_CUDA=1)
set_target_properties(_core PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
