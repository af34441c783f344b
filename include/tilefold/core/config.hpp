// The macros that let one source serve a host compiler, nvcc, NVRTC and the tests' emulator.
#pragma once

// TILEFOLD_DEFAULT_STREAM is the handle of the stream that 0 stands for in this file.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM  // which nvcc's --default-stream per-thread defines
#define TILEFOLD_DEFAULT_STREAM 2          // cudaStreamPerThread
#define TILEFOLD_MODE_OF(compiler) compiler##_per_thread_mode
#else
#define TILEFOLD_DEFAULT_STREAM 1  // cudaStreamLegacy
#define TILEFOLD_MODE_OF(compiler) compiler##_mode
#endif

// TILEFOLD_MODE names an inline namespace. A function whose body depends on the mode lives in it,
// so that files of one program that differ in compiler or default stream each link their own.
#if defined(__CUDACC__)
#define TILEFOLD_MODE TILEFOLD_MODE_OF(cuda)
#elif defined(TILEFOLD_EMULATOR)
#define TILEFOLD_MODE TILEFOLD_MODE_OF(emulator)
#else
#define TILEFOLD_MODE TILEFOLD_MODE_OF(host)
#endif

// Defined where kernels can be compiled.
#if defined(__CUDACC__) || defined(TILEFOLD_EMULATOR)
#define TILEFOLD_KERNELS
#endif

#ifdef __CUDACC__
/// Marks a function that runs on every executor.
#define TILEFOLD_HOST_DEVICE __host__ __device__
/// Marks a function that runs inside a kernel.
#define TILEFOLD_DEVICE __device__
#else
#define TILEFOLD_HOST_DEVICE
#define TILEFOLD_DEVICE
#endif

// Kernels keep arrays in registers only while every function that sees them is inlined.
#ifdef __CUDA_ARCH__
#define TILEFOLD_INLINE __forceinline__
#else
#define TILEFOLD_INLINE inline
#endif

#ifdef __CUDACC__
#define TILEFOLD_NOINLINE __noinline__
#else
#define TILEFOLD_NOINLINE __attribute__((noinline))
#endif

#define TILEFOLD_PRAGMA(text) _Pragma(#text)

#if defined(__NVCC__) && !defined(__clang__)
#pragma nv_diag_suppress unrecognized_gcc_pragma
#endif

// Stands before a loop of constant length. GCC vectorises the loop around it only once it is gone.
#if defined(__CUDA_ARCH__)
#define TILEFOLD_UNROLL TILEFOLD_PRAGMA(unroll)
#elif defined(__NVCC__) && !defined(__clang__)
#define TILEFOLD_UNROLL TILEFOLD_PRAGMA(GCC unroll 64)
#elif !defined(__NVCC__) && !defined(TILEFOLD_EMULATOR)
#define TILEFOLD_UNROLL TILEFOLD_PRAGMA(GCC unroll 64)
#else
#define TILEFOLD_UNROLL
#endif

// Stands before a loop that a kernel should hold so many copies of.
#ifdef __CUDA_ARCH__
#define TILEFOLD_COPIES(count) TILEFOLD_PRAGMA(unroll count)
#else
#define TILEFOLD_COPIES(count)
#endif
#define TILEFOLD_ROLLED TILEFOLD_COPIES(1)
#define TILEFOLD_TWICE TILEFOLD_COPIES(2)

// Stands before a host-device template that may be handed code for one side alone. nvcc then drops
// a call from the wrong side without a word, so call.hpp checks each user's callable separately.
#ifdef __NVCC__
#define TILEFOLD_EITHER_SIDE TILEFOLD_PRAGMA(nv_exec_check_disable)
#else
#define TILEFOLD_EITHER_SIDE
#endif
