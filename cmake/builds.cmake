# The builds of the kernels: one for each instruction set. Those that this compiler can make end in
# the list `builds`. native/core/processor.h says which of them a processor runs.
include(CheckCXXSourceCompiles)

set(CHAINTAG_BUILDS "" CACHE STRING "The builds to make beside the baseline, such as avx2. Default: all")

# FLAGS        the compiler's flags
# INSTRUCTION  one that is new in this set. It tests the assembler too, which may be older than the compiler
# EXTENDS      a build with vectors of the same width, to whose flags these are added
# SHARES       files of native/python that are taken from that build, compiled. None of them may use
#              code that the new flags change: that is network/int8.h, and BFloat16IfSupported
function(declare_build isa)
  cmake_parse_arguments(PARSE_ARGV 1 build "" "INSTRUCTION;EXTENDS" "FLAGS;SHARES")
  set(flags ${${build_EXTENDS}_flags} ${build_FLAGS})
  set(${isa}_flags ${flags} PARENT_SCOPE)
  if(CHAINTAG_BUILDS AND NOT isa IN_LIST CHAINTAG_BUILDS)
    return()
  endif()
  string(JOIN " " CMAKE_REQUIRED_FLAGS ${flags})
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  check_cxx_source_compiles("void probe() { asm(\"${build_INSTRUCTION}\"); }" COMPILES_${isa})
  if(NOT COMPILES_${isa})
    return()
  endif()
  set(builds ${builds} ${isa} PARENT_SCOPE)
  if(build_EXTENDS IN_LIST builds)
    set(${isa}_extends ${build_EXTENDS} PARENT_SCOPE)
    set(${isa}_shares ${build_SHARES} PARENT_SCOPE)
  endif()
endfunction()

set(builds baseline)
declare_build(avx2 FLAGS -mavx2 -mfma INSTRUCTION "vpaddd %ymm0, %ymm0, %ymm0")
# macOS does not report AVX-512 until a thread has used it. On Arm, its baseline has the dot product.
if(NOT APPLE)
  declare_build(avx512 FLAGS -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
    INSTRUCTION "vpaddw %zmm0, %zmm0, %zmm0")
  declare_build(avx512bf16 FLAGS -mavx512bf16 -mavx512vnni INSTRUCTION "vdpbf16ps %zmm0, %zmm0, %zmm0"
    EXTENDS avx512 SHARES chain features optimiser)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  declare_build(dotprod FLAGS -march=armv8.2-a+dotprod INSTRUCTION "sdot v0.4s, v0.16b, v0.16b"
    EXTENDS baseline SHARES chain features optimiser training)
endif()
message(STATUS "Builds of the kernels: ${builds}")
