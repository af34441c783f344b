# The formula engine. It is a shared library that shows only formula.hpp's functions, so that its
# copies of the headers' code, and of the CUDA runtime, never meet a program's own.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# A folder's small files are compiled as one, since most of their time goes to the headers.
foreach(folder ir language passes call plan run)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  join_sources(joined ${folder}.cpp ${sources})
  list(APPEND front ${joined})
endforeach()
join_sources(source source.cpp gpu/cache.cpp gpu/products_source.cpp gpu/result_source.cpp gpu/source.cpp gpu/space_source.cpp gpu/writer.cpp)
join_sources(interpreter interpreter.cpp cpu/backend.cpp cpu/copy.cpp cpu/pairs.cpp cpu/prefetcher.cpp cpu/stage.cpp cpu/tabulate.cpp cpu/walker.cpp)
join_sources(near near.cpp cpu/list_near.cpp cpu/near_pairs.cpp cpu/reduce_near.cpp)
join_sources(products products.cpp cpu/fold_weights.cpp cpu/panels.cpp)
add_library(formula_host OBJECT ${front} ${source} ${interpreter} ${near} ${products} cpu/fourier.cpp cpu/keep_many.cpp cpu/reduce.cpp cpu/reduce_weighted.cpp cpu/scan.cpp cpu/scatter.cpp cpu/steps.cpp)
target_link_libraries(formula_host PUBLIC tilefold tilefold::cpu_fft)
target_include_directories(formula_host PUBLIC .)
# GCC would make SIMD loops scalar by jamming them, and turn their copies into moves of 16 bytes. Where it
# knows a callee's registers, it would leave out the vzeroupper before a call from AVX code to SSE code.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(formula_host PRIVATE -fno-loop-unroll-and-jam -fno-tree-loop-distribute-patterns -fno-ipa-ra)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(formula_host PRIVATE -mmove-max=256 -mstore-max=256)
  endif()
endif()
set_source_files_properties(${front} ${source} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

add_library(tilefold_formula SHARED)
add_library(tilefold::formula ALIAS tilefold_formula)
set_target_properties(tilefold_formula PROPERTIES EXPORT_NAME formula SOVERSION 0)
target_link_libraries(tilefold_formula PRIVATE formula_host)
target_include_directories(tilefold_formula INTERFACE $<TARGET_PROPERTY:tilefold::tilefold,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(tilefold_formula INTERFACE cxx_std_20)
target_link_options(tilefold_formula PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
install(TARGETS tilefold_formula EXPORT tilefold-targets)

if(NOT with_cuda OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.8)
  message(STATUS "tilefold::formula runs on the CPU alone: the GPU needs a CUDA toolkit of 12.8 or later")
  target_sources(tilefold_formula PRIVATE gpu/absent.cpp)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
file(GLOB headers CONFIGURE_DEPENDS gpu/device/*.hpp ir/arithmetic.hpp ir/bin_sums.hpp ir/fourier_pairs.hpp ir/half_copy.hpp ir/lattice.hpp ir/softmax.hpp ir/weighted.hpp
     ${PROJECT_SOURCE_DIR}/include/tilefold/block/*.hpp
     ${PROJECT_SOURCE_DIR}/include/tilefold/core/*.hpp ${PROJECT_SOURCE_DIR}/include/tilefold/kernels/*.hpp)
add_custom_command(OUTPUT embedded.cpp DEPENDS embed.cmake ${headers} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.cpp "-DHEADERS=${headers}" -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_library(formula_compiler OBJECT embedded.cpp gpu/compiler.cpp gpu/kernel_set.cpp)
target_link_libraries(formula_compiler PUBLIC tilefold ${CMAKE_DL_LIBS})
target_include_directories(formula_compiler PRIVATE .)
target_compile_definitions(formula_compiler PUBLIC TILEFOLD_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

# nvcc compiles no kernel here but CUB's. NVRTC's kernels run on any GPU from 7.5 on, and so must these.
# A driver refuses PTX from a newer toolkit than its own, so a wheel has machine code for each generation.
add_library(formula_cub OBJECT gpu/cub.cu)
target_link_libraries(formula_cub PRIVATE tilefold)
if(SKBUILD)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" generations "${known}")
  list(FILTER generations INCLUDE REGEX "^(75|(8|9|[1-9][0-9])0)$")
  list(SORT generations COMPARE NATURAL)
  list(POP_BACK generations newest)  # which also gets PTX, for later GPUs
  list(TRANSFORM generations APPEND -real)
  set_target_properties(formula_cub PROPERTIES CUDA_ARCHITECTURES "${generations};${newest}")
  target_compile_options(formula_cub PRIVATE --threads=0)
else()
  target_compile_options(formula_cub PRIVATE -gencode=arch=compute_75,code=compute_75)
endif()

join_sources(launches launches.cu gpu/backend.cu gpu/fourier.cu gpu/launch.cu)
join_sources(runtime runtime.cpp gpu/load.cpp gpu/machine.cpp)
target_sources(tilefold_formula PRIVATE ${launches} ${runtime})
target_link_libraries(tilefold_formula PRIVATE formula_compiler formula_cub)
foreach(target formula_compiler tilefold_formula)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endforeach()
