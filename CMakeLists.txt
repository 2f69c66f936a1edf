cmake_minimum_required(VERSION 3.18)
project(chaintag LANGUAGES CXX)

option(CHAINTAG_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

# Each instruction set is a whole module of its own. In one library, the linker would be free to
# hand the baseline kernels an AVX-512 copy of some inline function.
function(add_kernels isa)
  add_library(core_${isa} STATIC native/core/pool.cpp)
  set_target_properties(core_${isa} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_include_directories(core_${isa} PUBLIC native/core)
  target_compile_options(core_${isa} PUBLIC -Wall -Wextra -ffp-contract=fast ${ARGN})
  target_link_libraries(core_${isa} PUBLIC Threads::Threads)
  if(CHAINTAG_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(core_${isa} PUBLIC ${sanitizers} -O1 -g1)
    target_link_options(core_${isa} PUBLIC ${sanitizers})
  endif()

  nanobind_add_module(_${isa} NOMINSIZE NB_DOMAIN chaintag_${isa}
    native/python/module.cpp native/python/chain.cpp native/python/features.cpp
    native/python/optimiser.cpp native/python/tagging.cpp native/python/training.cpp)
  target_compile_definitions(_${isa} PRIVATE CHAINTAG_MODULE=_${isa})
  target_link_libraries(_${isa} PRIVATE core_${isa})
  install(TARGETS _${isa} LIBRARY DESTINATION chaintag/kernels)
  if(stub)
    install(FILES ${stub} DESTINATION chaintag/kernels RENAME _${isa}.pyi)
  endif()
endfunction()

# Every build has the same interface. Writing its stub imports the module, so that has to run here.
if(NOT CHAINTAG_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(stub ${CMAKE_CURRENT_BINARY_DIR}/kernels.pyi)
endif()

add_kernels(baseline)
target_sources(_baseline PRIVATE native/python/columns.cpp native/python/cutter.cpp native/python/strings.cpp)
target_compile_definitions(_baseline PRIVATE CHAINTAG_BASELINE)

# The core is not given Python's or nanobind's headers, so compiling all of its headers into it
# proves that none needs them.
file(GLOB_RECURSE core_headers CONFIGURE_DEPENDS native/core/*.h)
list(TRANSFORM core_headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${core_headers})
file(GENERATE OUTPUT core_headers.cpp CONTENT "${includes}")
target_sources(core_baseline PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/core_headers.cpp)

if(stub)
  nanobind_add_stub(kernels_stub MODULE _baseline OUTPUT ${stub}
    PYTHON_PATH $<TARGET_FILE_DIR:_baseline> DEPENDS _baseline)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  add_kernels(avx2 -mavx2 -mfma)
  set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
  add_kernels(avx512 ${avx512})
  add_kernels(avx512bf16 ${avx512} -mavx512bf16 -mavx512vnni)
endif()
