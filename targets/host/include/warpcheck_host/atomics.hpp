// Atomics. No thread is interrupted, so each is a plain read and write.
//
// They are templates so that a kernel's own overload for an old architecture does not collide.
#pragma once

#include <type_traits>

#include "warpcheck_host/thread.hpp"

namespace warpcheck::host {

template <typename T>
T exchange_atomically(T* address, T value) {
  T old = *address;
  *address = value;
  // An atomic that changes nothing is what a spin-wait repeats.
  const void* const before = &old;
  if (__builtin_memcmp(before, static_cast<const void*>(&value), sizeof(T)) == 0) follow(poll());
  return old;
}

template <typename T>
T atomic_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(a, b, &a);
    return a;
  } else {
    return a + b;
  }
}
inline float2 atomic_sum(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float4 atomic_sum(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

}  // namespace warpcheck::host

#define WARPCHECK_HOST_ATOMIC_IN_SCOPE(name, result)                 \
  template <typename T>                                              \
  T name(T* address, std::type_identity_t<T> value) {                \
    [[maybe_unused]] const T old = *address;                         \
    return warpcheck::host::exchange_atomically<T>(address, result); \
  }
#define WARPCHECK_HOST_ATOMIC(name, result)            \
  WARPCHECK_HOST_ATOMIC_IN_SCOPE(name, result)         \
  WARPCHECK_HOST_ATOMIC_IN_SCOPE(name##_block, result) \
  WARPCHECK_HOST_ATOMIC_IN_SCOPE(name##_system, result)
WARPCHECK_HOST_ATOMIC(atomicAdd, warpcheck::host::atomic_sum(old, value))
WARPCHECK_HOST_ATOMIC(atomicSub, static_cast<std::make_unsigned_t<T>>(old) - value)
WARPCHECK_HOST_ATOMIC(atomicExch, value)
WARPCHECK_HOST_ATOMIC(atomicMin, value < old ? value : old)
WARPCHECK_HOST_ATOMIC(atomicMax, value > old ? value : old)
WARPCHECK_HOST_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
WARPCHECK_HOST_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
WARPCHECK_HOST_ATOMIC(atomicAnd, (old & value))
WARPCHECK_HOST_ATOMIC(atomicOr, old | value)
WARPCHECK_HOST_ATOMIC(atomicXor, old ^ value)
#undef WARPCHECK_HOST_ATOMIC
#undef WARPCHECK_HOST_ATOMIC_IN_SCOPE

#define WARPCHECK_HOST_COMPARE_AND_SWAP(name)                                                      \
  template <typename T>                                                                            \
  T name(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {            \
    return warpcheck::host::exchange_atomically(address, *address == expected ? value : *address); \
  }
WARPCHECK_HOST_COMPARE_AND_SWAP(atomicCAS)
WARPCHECK_HOST_COMPARE_AND_SWAP(atomicCAS_block)
WARPCHECK_HOST_COMPARE_AND_SWAP(atomicCAS_system)
#undef WARPCHECK_HOST_COMPARE_AND_SWAP
