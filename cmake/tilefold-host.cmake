# tilefold::host carries what depends on the compiler that uses the headers, so it is made where
# they are used, not where they were installed. Without OpenMP, tf::cpu runs on one thread.
if(TARGET tilefold::host)
  return()
endif()
add_library(tilefold::host INTERFACE IMPORTED GLOBAL)
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  separate_arguments(tilefold_openmp_flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
  target_compile_options(tilefold::host INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${tilefold_openmp_flags}>"
                         "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-fopenmp>")
  target_link_libraries(tilefold::host INTERFACE ${OpenMP_CXX_LIBRARIES})
endif()
find_library(TILEFOLD_LIBMVEC mvec)
if(TILEFOLD_LIBMVEC AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(tilefold::host INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fveclib=libmvec>")
endif()
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which cannot ask nvcc for C++20 itself
  target_compile_options(tilefold::host INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
else()
  target_compile_features(tilefold::host INTERFACE cuda_std_20)
endif()
