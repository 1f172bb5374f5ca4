// What the parts of the host runtime ask of each other. None of it is thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <warpcheck_host/launch.hpp>

#include "core/abi.h"

namespace warpcheck::host {

// An H100's limits, but few multiprocessors, so that grids sized by them stay small.
inline constexpr int multiprocessors = 4;
inline constexpr int max_block_threads = 1024;
inline constexpr dim3 max_block{1024, 1024, 64};
inline constexpr dim3 max_grid{0x7FFFFFFF, 65535, 65535};
inline constexpr int default_shared_bytes = 48 * 1024;
inline constexpr int max_shared_bytes = 227 * 1024;

// device.cpp

// Leaves a failure for cudaGetLastError, and returns its argument.
cudaError_t record(cudaError_t status);
const cudaDeviceProp& device_properties();

// streams.cpp

// Null while nothing is attached.
WarpcheckHostStream* attached_stream();
// Hands work to the harness if `stream` is ordered after its stream, and otherwise does it now.
void enqueue(cudaStream_t stream, void (*run)(void*), void (*release)(void*), void* work);
// For a call that a capture does not allow: fails the capture, if there is one.
cudaError_t forbid_capture();

template <typename Work>
void enqueue(cudaStream_t stream, Work work) {
  enqueue(
      stream, [](void* erased) { (*static_cast<Work*>(erased))(); },
      [](void* erased) { delete static_cast<Work*>(erased); }, new Work(std::move(work)));
}

// scheduler.cpp

struct Grid {
  Launch launch;
  void (*run_thread)(void*);
  void* closure;
  std::uint64_t seed;
  WarpcheckHostStream* harness;  // Takes its faults, unless null.
};

void run_grid(const Grid& grid);
// Null outside a kernel.
const Grid* running_grid();

// stacks.cpp

// Address space that faults until `set_access` opens it. It is never returned.
char* reserve_pages(std::size_t bytes);
void set_access(char* pages, std::size_t bytes, bool accessible);
std::size_t round_up_to_page(std::size_t bytes);

struct Stack {
  void* top;
  std::size_t bytes;
};
// There is one for each thread of the largest block, each with an unmapped page below.
Stack new_stack();
bool is_on_a_stack(std::uintptr_t address);

// shared_memory.cpp

void open_shared_memory(std::size_t dynamic_bytes);
void poison_shared_memory();
// Faults if the grid wrote past its dynamic shared memory.
void close_shared_memory();

// faults.cpp

// Adds the kernel's name to the message, and ends the process.
[[noreturn]] void fault(WarpcheckHostFault kind, const std::string& message);
std::string describe(uint3 index);
std::string describe(const char* file, int line);
// "thread (x,y,z) of block (x,y,z)"
std::string describe_running_thread();

}  // namespace warpcheck::host
