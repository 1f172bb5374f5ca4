// Copies an operand of any strides into the one form that cuBLASLt takes for every type.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/types.hpp"

namespace warpcheck::kernels::gemm_detail {

// Packed rows start on, and are padded to, multiples of this many bytes.
inline constexpr int pack_alignment = 16;

// Writes `source`, rows x columns, into the corner of a dense row-major matrix of the same type,
// packed_rows x packed_columns, and zeros into the rest. That matrix is not empty, is under 4 GiB
// and keeps to pack_alignment.
cudaError_t pack(const ConstMatrix& source, std::int64_t rows, std::int64_t columns, void* packed,
                 std::int64_t packed_rows, std::int64_t packed_columns, cudaStream_t stream);

}  // namespace warpcheck::kernels::gemm_detail
