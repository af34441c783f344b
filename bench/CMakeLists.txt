add_program(cpu_bench cpu_bench.cpp)
if(with_cuda)
  add_program(gpu_bench gpu_main.cu gpu_pairs.cu gpu_rows.cu)
endif()
