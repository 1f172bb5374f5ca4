// An operation of a user's own over Array, with a structured input, and a kernel for it: y is the
// sum of the table's rows that `ids` picks, times `gain`.
#include "warpcheck/array.hpp"
#include "warpcheck/subject.hpp"

namespace {

void state_bag(const warpcheck::Arrays& arrays) {
  const warpcheck::Array rows = take(arrays.input("table"), arrays.input("ids"));
  arrays.expect("y", rows.sum(0).squeeze(0) * arrays.number("gain"));
}

const bool has_bag = warpcheck::add_array_operation({"bag", R"({
  "dims": {"K": 1, "V": 1, "H": 1},
  "dtypes": {"table": "floats"},
  "attrs": {"gain": [1, 0.3]},
  "tensors": [
    {"in": "table", "shape": ["V", "H"], "dtype": "table"},
    {"in": "ids", "shape": ["K"], "dtype": "i32", "kind": "index", "below": "V"},
    {"out": "y", "shape": ["H"], "dtype": "f32"}]})",
                                                     state_bag});

__global__ void add_rows(float* y, const float* table, const int* ids, std::int64_t picks,
                         std::int64_t columns, float gain) {
  for (std::int64_t column = threadIdx.x; column < columns; column += blockDim.x) {
    float sum = 0;
    for (std::int64_t k = 0; k < picks; ++k) sum += table[ids[k] * columns + column];
    y[column] = sum * gain;
  }
}

}  // namespace

WARPCHECK_SUBJECT(sound_bag, "bag") {
  subject.domain.only("table", "f32").only("K", "1..20").only("V", "1..50").only("H", "1..70");
  subject.launch = [](const warpcheck::Call& call) {
    add_rows<<<1, 32, 0, call.stream()>>>(call.data<float>("y"), call.data<float>("table"),
                                          call.data<int>("ids"), call.dim("K"), call.dim("H"),
                                          static_cast<float>(call.number("gain")));
  };
}
