cmake_minimum_required(VERSION 3.18)
project(chaintag LANGUAGES CXX)

option(CHAINTAG_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
set(CHAINTAG_POOL native/core/pool.cpp CACHE STRING "The thread pool, for which one benchmark has a stand-in")

if(MSVC)
  message(FATAL_ERROR "The kernels need clang++, since MSVC lacks vector extensions. See docs/install.md.")
elseif(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "On Windows the kernels need clang++, since GCC misaligns AVX vectors there. See docs/install.md.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

include(cmake/builds.cmake)
# The files of native/python that every build has.
set(kernel_sources module chain features optimiser set_softmax tagging training)

# Each instruction set is a whole module of its own. In one library, the linker would be free to
# hand the baseline kernels an AVX-512 copy of some inline function.
function(add_kernels isa)
  add_library(core_${isa} STATIC ${CHAINTAG_POOL})
  set_target_properties(core_${isa} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_include_directories(core_${isa} PUBLIC native/core)
  target_compile_options(core_${isa} PUBLIC -Wall -Wextra -ffp-contract=fast ${ARGN})
  target_link_libraries(core_${isa} PUBLIC Threads::Threads)
  if(CHAINTAG_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(core_${isa} PUBLIC ${sanitizers} -O1 -g1)
    target_link_options(core_${isa} PUBLIC ${sanitizers})
  endif()

  set(sources ${kernel_sources})
  if(${isa}_extends)
    list(REMOVE_ITEM sources ${${isa}_shares})
  endif()
  list(TRANSFORM sources REPLACE "(.+)" "native/python/\\1.cpp")
  nanobind_add_module(_${isa} NOMINSIZE NB_DOMAIN chaintag_${isa} ${sources})
  if(${isa}_extends)
    # Whatever copy the linker picks here, the processor runs both instruction sets.
    list(JOIN ${isa}_shares "|" shared)
    target_sources(_${isa} PRIVATE "$<FILTER:$<TARGET_OBJECTS:_${${isa}_extends}>,INCLUDE,/(${shared})[.]cpp[.][a-z]+$>")
    add_dependencies(_${isa} _${${isa}_extends})
  endif()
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

foreach(isa IN LISTS builds)
  add_kernels(${isa} ${${isa}_flags})
endforeach()
target_sources(_baseline PRIVATE native/python/columns.cpp native/python/cutter.cpp native/python/lemmas.cpp native/python/strings.cpp)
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
