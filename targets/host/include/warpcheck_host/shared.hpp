// What the rewriter turns __shared__ declarations into.
//
// Blocks run one at a time, so a shared variable is a static one. Every block finds it poisoned.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(hidden)
namespace warpcheck::host {

// Repeated, it is NaN in every floating-point format and -1 as an integer.
inline constexpr unsigned char poison_byte = 0xFF;

// Counts the blocks that have begun, over all launches.
extern std::uint64_t block_serial;

// The same address in every launch.
void* dynamic_shared_memory();
void poison_in_every_block(void* variable, std::size_t bytes);

template <typename T>
void* storage_of(T& variable) {
  return const_cast<void*>(static_cast<const volatile void*>(__builtin_addressof(variable)));
}

// Initialises the reference that replaces an `extern __shared__` array.
struct DynamicShared {
  template <typename Array>
  operator Array&() const {
    return *static_cast<Array*>(dynamic_shared_memory());
  }
};

// Follows a variable in a function. The first thread of a block to reach it poisons it.
class LocalShared {
 public:
  template <typename T>
  void reach(T& variable) {
    if (block_ == block_serial) return;
    block_ = block_serial;
    __builtin_memset(storage_of(variable), poison_byte, sizeof(T));
  }

 private:
  std::uint64_t block_ = 0;
};

// Follows a variable at namespace scope.
struct GlobalShared {
  template <typename T>
  explicit GlobalShared(T& variable) {
    poison_in_every_block(storage_of(variable), sizeof(T));
  }
};

}  // namespace warpcheck::host
#pragma GCC visibility pop
