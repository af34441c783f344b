set_directory_properties(PROPERTIES LABELS engine)
join_sources(language language.cpp harness.cpp errors_test.cpp explain_test.cpp functions_test.cpp language_test.cpp)
join_sources(calls calls.cpp batches_test.cpp calls_test.cpp cases_test.cpp distances_test.cpp folds_test.cpp gradient_test.cpp long_calls_test.cpp long_vectors_test.cpp near_test.cpp pair_lists_test.cpp parts_test.cpp pieces_test.cpp plans_test.cpp random_test.cpp tables_test.cpp)
add_library(formula_tests OBJECT ${language} ${calls})
target_link_libraries(formula_tests PUBLIC GTest::gmock GTest::gtest_main)
target_include_directories(formula_tests PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src/formula)
target_compile_features(formula_tests PUBLIC cxx_std_20)
target_compile_options(formula_tests PUBLIC -O0)

add_executable(formula_test)
target_link_libraries(formula_test PRIVATE formula_tests tilefold::formula)
add_test(NAME formula_cpu COMMAND formula_test --gtest_filter=-Device.*)
set_tests_properties(formula_cpu PROPERTIES LABELS quick)

# It calls the engine's own functions, which the shared library hides.
add_executable(bounds_test bounds_test.cpp ../../src/formula/gpu/absent.cpp)
target_link_libraries(bounds_test PRIVATE formula_host GTest::gmock GTest::gtest_main)
target_compile_options(bounds_test PRIVATE -O0)
add_test(NAME formula_bounds COMMAND bounds_test)
set_tests_properties(formula_bounds PROPERTIES LABELS quick)

if(NOT TARGET formula_compiler)
  add_skipped(formula_gpu "there is no CUDA toolkit of 12.8 or later")
  add_skipped(formula_emulator "there is no CUDA toolkit of 12.8 or later")
  return()
endif()

set(on_gpu "FORMULA_ON_GPU=1;TILEFOLD_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache")
set(on_executors Batches.*:Bins.*:Cases.*:Device.*:Distances.*:Folds.*:Fourier.*:Functions.*:Gradient.*:HalfFloats.*:Language.*:Near.*:PairLists.*:Parts.*:Pieces.*:Random.*:Reduce.*:Scan.*:Segments.*:LongCalls.*:LongVectors.*:Softmax.*:Tables.*)
target_sources(formula_test PRIVATE device_test.cpp)
target_link_libraries(formula_test PRIVATE CUDA::cudart_static)
add_test(NAME formula_gpu COMMAND formula_test --gtest_filter=${on_executors})
set_tests_properties(formula_gpu PROPERTIES ENVIRONMENT "${on_gpu}" SKIP_REGULAR_EXPRESSION "this machine has no GPU")

if(NOT TARGET emulator_scheduler)
  add_skipped(formula_emulator "the emulator needs Boost.Context")
  return()
endif()

# The emulated kernels are compiled while the tests run, with these flags and this precompiled header.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels)
set(engine ${PROJECT_SOURCE_DIR}/src/formula)
set(library ${PROJECT_SOURCE_DIR}/include/tilefold)
file(CONFIGURE OUTPUT kernels/flags CONTENT "-std=c++20 -O0 -w -fPIC -fno-gnu-unique \"-I${PROJECT_SOURCE_DIR}/include\" \"-I${library}/core\" \"-I${library}/kernels\" \"-I${engine}/gpu/device\" \"-I${engine}/ir\" \"-I${PROJECT_SOURCE_DIR}/tests/emulator\"\n")
file(GLOB includes CONFIGURE_DEPENDS ${library}/kernels/*.hpp ${engine}/gpu/device/*.hpp ${engine}/ir/bin_sums.hpp ${engine}/ir/fourier_pairs.hpp ${engine}/ir/half_copy.hpp)
list(TRANSFORM includes REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN includes "" includes)
file(CONFIGURE OUTPUT kernels/emulated.hpp CONTENT "#include \"cuda_language.hpp\"\n${includes}")
add_custom_command(OUTPUT kernels/emulated.hpp.gch DEPENDS ${kernels}/flags DEPFILE kernels/depends WORKING_DIRECTORY ${kernels}
                   COMMAND rm -f *.so *.cpp
                   COMMAND ${CMAKE_CXX_COMPILER} @flags -MD -MF depends -MT ${kernels}/emulated.hpp.gch ${kernels}/emulated.hpp -o emulated.hpp.gch)

join_sources(emulated emulated.cpp ../../src/formula/gpu/cub.cu ../../src/formula/gpu/fourier.cu ../../src/formula/gpu/launch.cu
             ../../src/formula/gpu/backend.cu emulated_load.cpp)
join_sources(own own.cpp cache_test.cpp device_test.cpp)
add_custom_target(emulated_header DEPENDS kernels/emulated.hpp.gch)
add_library(formula_emulated OBJECT ${emulated})
add_dependencies(formula_emulated emulated_header)
target_link_libraries(formula_emulated PUBLIC formula_host formula_compiler emulator_scheduler
                      INTERFACE $<TARGET_OBJECTS:formula_host> $<TARGET_OBJECTS:formula_compiler>)
target_compile_definitions(formula_emulated PUBLIC EMULATED_SHARED_KB=112 EMULATED_KERNELS="${kernels}" HOST_COMPILER="${CMAKE_CXX_COMPILER}")
add_executable(formula_emulator_test ${own})
set_source_files_properties(${emulated} ${own} PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(formula_emulator_test PRIVATE formula_tests formula_emulated)
set_target_properties(formula_emulator_test PROPERTIES ENABLE_EXPORTS ON)
foreach(shard 0 1)
  add_test(NAME formula_emulator_${shard} COMMAND formula_emulator_test --gtest_filter=${on_executors}:Cache.*)
  set_tests_properties(formula_emulator_${shard} PROPERTIES ENVIRONMENT "${on_gpu};FORMULA_EMULATED=1;GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${shard}" COST 100)
endforeach()
