/* The plug-in ABI, in C. Built-in kernels and operations enter through it as a user's do.
 *
 * A plug-in exports one function, `warpcheck_plugin`. Later versions only append fields to these
 * structs, and a harness loads every version up to its own. Dim, Attribute, Tensor, Rule and Bound
 * travel in arrays and never grow. Strings are UTF-8. What a plug-in exports lives as long as it
 * does; what the harness passes lives until the function returns. */
#ifndef WARPCHECK_CORE_ABI_H
#define WARPCHECK_CORE_ABI_H

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WARPCHECK_ABI_VERSION 2

#define WARPCHECK_MAX_RANK 8

/* DLPack's type codes that headers older than 1.1 do not name. A packed dtype has 4 bits and 2
 * lanes. */
enum {
  WARPCHECK_DLPACK_BOOL = 6,
  WARPCHECK_DLPACK_E4M3 = 10,
  WARPCHECK_DLPACK_E5M2 = 12,
  WARPCHECK_DLPACK_E8M0 = 14,
  WARPCHECK_DLPACK_E2M1 = 17
};

typedef enum WarpcheckStatus {
  WARPCHECK_OK = 0,
  WARPCHECK_DECLINED = 1, /* The case is unsupported, and nothing was launched. */
  WARPCHECK_ERROR = 2
} WarpcheckStatus;

typedef enum WarpcheckTarget {
  WARPCHECK_TARGET_HOST = 0,
  WARPCHECK_TARGET_CUDA = 1
} WarpcheckTarget;

typedef enum WarpcheckFormat {
  WARPCHECK_F32 = 0,
  WARPCHECK_F16 = 1,
  WARPCHECK_BF16 = 2
} WarpcheckFormat;

typedef enum WarpcheckOverflow {
  WARPCHECK_OVERFLOW_AS_CUDA = 0, /* FP8 saturates; the others give infinity. */
  WARPCHECK_OVERFLOW_SATURATES = 1,
  WARPCHECK_OVERFLOW_UNSATURATED = 2 /* e4m3 gives NaN; the others give infinity. */
} WarpcheckOverflow;

/* Where an operation on 16-bit tensors rounds between its steps. See docs/reference/contracts.md.
 */
typedef enum WarpcheckForm {
  WARPCHECK_FORM_ANY = 0,         /* Each output fits one of the others. To an oracle, fused. */
  WARPCHECK_FORM_FUSED = 1,       /* Nowhere. */
  WARPCHECK_FORM_EAGER = 2,       /* After every step, as eager PyTorch does. */
  WARPCHECK_FORM_PARTLY_EAGER = 3 /* After a norm, an activation or a gradient, but no product. */
} WarpcheckForm;

/* The arithmetic that a subject promises. All zeros is a careful kernel: fp32 throughout, sums in
 * any order, precise functions, and the roundings of one form. */
typedef struct WarpcheckContract {
  WarpcheckFormat compute;
  WarpcheckFormat accumulator;
  /* The most additions that any term of a sum passes through; 0 for any order. */
  int64_t longest_chain;
  /* Fraction bits that a tensor core keeps of each product; 0 for an IEEE accumulator. */
  int32_t tensor_core_bits;
  /* The fewest products that it adds in one step. */
  int32_t tensor_core_block;
  /* The most products that it adds before the sum moves to the accumulator; 0 for never. */
  int64_t tensor_core_promotion;
  /* Relative error of library functions, where it is more than CUDA documents. */
  double function_error;
  /* Error of an activation as a share of its |input|, beyond that of its formula. */
  double activation_error;
  WarpcheckOverflow overflow;
  bool tf32;                  /* Factors of a matrix product may be cut to 10 fraction bits. */
  bool fast_math;             /* Functions and division as under --use_fast_math. */
  bool flush_subnormals;      /* Subnormals of the compute format may become zero. */
  bool rounded_intermediates; /* Intermediates may be rounded to the first input's dtype. */
  bool folded_affine;         /* Affine steps may be folded into x * a + b. */
  bool drops_nan;             /* Where the result is NaN, any value may stand. */
  bool approximate_math;      /* As Triton by default: fast_math, but with a precise tanh. */
  uint8_t form;               /* A WarpcheckForm. */
  bool reserved[4];
} WarpcheckContract;

typedef struct WarpcheckDevice {
  WarpcheckTarget target;
  int32_t capability; /* 90 for compute capability 9.0; 0 on the host. */
  int32_t multiprocessors;
  int32_t ordinal;
} WarpcheckDevice;

typedef struct WarpcheckDim {
  const char* name;
  int64_t size;
} WarpcheckDim;

/* An attribute of the operation or an option of the subject. A flag is the number 0 or 1. */
typedef struct WarpcheckAttribute {
  const char* name;
  double number;
  const char* text; /* Null unless the value is a word. */
} WarpcheckAttribute;

/* Strides are always given, byte_offset is 0, and a scalar has rank 0. */
typedef struct WarpcheckTensor {
  const char* name;
  DLTensor tensor;
} WarpcheckTensor;

typedef enum WarpcheckHostFault {
  WARPCHECK_FAULT_MISALIGNED = 0,
  WARPCHECK_FAULT_DEADLOCK = 1,
  WARPCHECK_FAULT_TRAP = 2,
  WARPCHECK_FAULT_ILLEGAL_ADDRESS = 3,
  WARPCHECK_FAULT_RACE = 4
} WarpcheckHostFault;

/* What `stream` points to on the host target. The harness runs enqueued work at once, later or
 * several times (under capture), in order, and then releases it. */
typedef struct WarpcheckHostStream {
  void* harness;
  uint64_t schedule_seed; /* Decides the order of blocks and warps. */
  void (*enqueue)(void* harness, void (*run)(void*), void (*release)(void*), void* work);
  /* Runs what is pending. Under capture it returns false, and the capture has failed. */
  bool (*synchronize)(void* harness);
  bool (*is_capturing)(void* harness);
  /* Ends the process, as a device fault ends a context. */
  void (*fault)(void* harness, WarpcheckHostFault kind, const char* message);
  /* From version 2. Says that a launch is getting on, so that the time so far is no hang. */
  void (*progress)(void* harness);
} WarpcheckHostStream;

/* Memory for a subject's own tensors, each between unmapped pages and filled with poison. It lasts
 * as long as the process, and any thread may call it. */
typedef struct WarpcheckHeap {
  void* harness;
  /* 256-byte aligned, and ready in the order of `stream`. Null if it has none to give. */
  void* (*allocate)(void* harness, uint64_t bytes, void* stream);
  /* False for memory that is not the heap's. Work that is under way may still use it. */
  bool (*release)(void* harness, void* memory);
} WarpcheckHeap;

/* One case. A tensor that the case does not have is absent. Only `launch`, `derive` and `oracle`
 * get data pointers, a stream and a workspace; elsewhere a data pointer holds the tensor's address
 * modulo 256. */
typedef struct WarpcheckCall {
  WarpcheckDevice device;
  const WarpcheckDim* dims;
  const WarpcheckAttribute* attributes;
  const WarpcheckTensor* tensors;
  int32_t dim_count;
  int32_t attribute_count;
  int32_t tensor_count;
  void* stream;
  void* workspace; /* 256-byte aligned. */
  uint64_t workspace_bytes;
  void* harness;
  /* Key "reason" explains a status, and "note" joins the subject's report. "toolchain" names a
   * compiler whose code the launch ran, and "zeroed" an output that the glue cleared. Any other key
   * joins the case's finding. */
  void (*say)(void* harness, const char* key, const char* text);
  const WarpcheckHeap* heap; /* From version 2, and for `launch` only. */
} WarpcheckCall;

/* One statement about a subject's domain; docs/reference/subjects.md lists the kinds. */
typedef struct WarpcheckRule {
  const char* kind;
  const char* name;
  const char* value;
} WarpcheckRule;

enum {
  WARPCHECK_PROMISE_DETERMINISM = 1,
  WARPCHECK_PROMISE_STREAM_ORDER = 2,
  WARPCHECK_PROMISE_GRAPH_CAPTURE = 4
};

/* Every function but `launch` may be null. */
typedef struct WarpcheckSubject {
  const char* name;
  const char* operation;
  const char* unavailable; /* Why it cannot run on this target; null if it can. */
  const WarpcheckRule* rules;
  int32_t rule_count;
  uint32_t promises;
  void* self;
  /* Once in each worker, before the first launch. */
  WarpcheckStatus (*set_up)(void* self, const WarpcheckCall* call);
  /* The next two must not use CUDA: the supervisor calls them too. */
  bool (*accepts)(void* self, const WarpcheckCall* call);
  void (*contract)(void* self, const WarpcheckCall* call, WarpcheckContract* zeroed);
  WarpcheckStatus (*workspace)(void* self, const WarpcheckCall* call, uint64_t* bytes);
  WarpcheckStatus (*launch)(void* self, const WarpcheckCall* call);
} WarpcheckSubject;

/* An output element must lie within `error` of `value` before its final rounding. An infinite error
 * allows anything. With the error's sign bit set, NaN is allowed as well. */
typedef struct WarpcheckBound {
  double value;
  double error;
} WarpcheckBound;

/* A window of a tensor seen as a matrix: the last axis gives the columns and the others the rows.
 * A tensor of rank 1 is one column. */
typedef struct WarpcheckWindow {
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
} WarpcheckWindow;

/* The part of an output on which the noise verdict is taken. */
typedef struct WarpcheckSample {
  const char* output;
  WarpcheckWindow window;
  bool is_rough; /* Its yardsticks may be too small, where that saves time, but not 0. */
} WarpcheckSample;

/* An array that the harness holds for an oracle: a view of elements with bounds. */
typedef struct WarpcheckArray {
  int32_t rank;
  bool is_whole; /* Its elements are integers, which no step rounds. */
  int64_t extents[WARPCHECK_MAX_RANK];
  int64_t strides[WARPCHECK_MAX_RANK];
  uint64_t identity; /* The same for all views of one result; 0 for a tensor or a constant. */
} WarpcheckArray;

/* One primitive and its arguments. oracles/array/engine/engine.cu lists the primitives. */
typedef struct WarpcheckStep {
  const char* primitive;
  const WarpcheckArray* const* arrays;
  const double* numbers;
  int32_t array_count;
  int32_t number_count;
  const char* word; /* The name of a tensor or of a dtype, or empty. */
} WarpcheckStep;

/* After `apply` has returned null, or `read` false, the oracle should return at once: the harness
 * knows the reason. */
typedef struct WarpcheckArrayEngine {
  void* self;
  const WarpcheckArray* (*apply)(void* self, const WarpcheckStep* step);
  /* Once for each array that `apply` has returned, before the oracle returns. */
  void (*release)(const WarpcheckArray* array);
  /* Copies the values to the CPU, in row-major order. */
  bool (*read)(void* self, const WarpcheckArray* array, double* values);
  /* The most elements that an intermediate array should have. */
  int64_t piece_elements;
} WarpcheckArrayEngine;

typedef struct WarpcheckOracleCall {
  const WarpcheckCall* call; /* An in-out tensor shows its values from before the launch. */
  const WarpcheckContract* contract;
  /* Rows of the first output. Outputs that reduce over rows are due only when these are all. */
  int64_t row_begin;
  int64_t row_end;
  void* harness;
  /* Memory on the call's device. `release` frees that allocation and every later one, in stream
   * order; the rest is freed on return. */
  void* (*allocate)(void* harness, uint64_t bytes);
  void (*release)(void* harness, void* allocation);
  /* Hands over the bounds of a window, row by row on the call's device. They are read in stream
   * order. Each element of each output is handed over once. `marks` may be null. If it is not,
   * it has `words` for each row, and the bound of column i + k * words is read only if bit k of
   * that row's word i is set. */
  void (*emit)(void* harness, const char* output, const WarpcheckWindow* window,
               const WarpcheckBound* bounds, const uint32_t* marks, int64_t words);
  /* The call as the subject left it, or null if every bound is wanted. An element may go unmarked
   * if it holds its bound's value correctly rounded, and the bound does not allow zero. */
  const WarpcheckCall* launched;
  /* From version 2. If it is not null, only this part is wanted, and each error may be the
   * yardstick: what a plain running sum would make of it, in place of the worst case. */
  const WarpcheckSample* sample;
  /* From version 2, for an operation that `uses_arrays`. */
  const WarpcheckArrayEngine* arrays;
  /* From version 2, for an operation with a `reference`. If it is not null, the oracle states
   * nothing, and may say under the key "bound" what makes this element's bound as wide as it is. */
  const WarpcheckSample* explained;
  /* From version 2. As `emit`, but an element may also go unmarked if it and its bound's value and
   * error are all zero. `zeros` says how many of those each word of the marks has. */
  void (*emit_with_zeros)(void* harness, const char* output, const WarpcheckWindow* window,
                          const WarpcheckBound* bounds, const uint32_t* marks, int64_t words,
                          const uint8_t* zeros);
} WarpcheckOracleCall;

typedef struct WarpcheckOperation {
  const char* name;
  const char* signature; /* JSON; docs/reference/signatures.md gives the form. */
  void* self;
  /* Writes the derived inputs from the drawn ones, with the same bits on every device. */
  WarpcheckStatus (*derive)(void* self, const WarpcheckOracleCall* call);
  WarpcheckStatus (*oracle)(void* self, const WarpcheckOracleCall* call);
  /* From version 2. The two functions use nothing of their argument but the case's description and
   * `arrays`. The harness also calls the oracle with no data, to learn what it computes. */
  bool uses_arrays;
  /* From version 2. The code from which the oracle is derived, as a subject; or null. A subject is
   * not blamed for a case on which this fails too. */
  const WarpcheckSubject* reference;
} WarpcheckOperation;

/* While these are set, the plug-in's code reports what it runs and what it compares. A place is
 * any number that stands for one point of that code in every process. */
typedef struct WarpcheckTrace {
  void (*block)(uint64_t place);
  void (*integers)(uint64_t place, uint64_t a, uint64_t b, int32_t bytes);
  void (*reals)(uint64_t place, double a, double b);
} WarpcheckTrace;

typedef struct WarpcheckPlugin {
  uint32_t abi_version;
  WarpcheckTarget target;
  const char* build; /* Compiler and flags, for a finding's environment. */
  const WarpcheckSubject* const* subjects;
  const WarpcheckOperation* const* operations;
  int32_t subject_count;
  int32_t operation_count;
  WarpcheckTrace* trace; /* Null unless it was built with coverage. */
} WarpcheckPlugin;

__attribute__((visibility("default"))) const WarpcheckPlugin* warpcheck_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
