// A case as plug-in code sees it: sizes, attributes and tensors by name.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/abi.h"
#include "core/dtype.hpp"

namespace warpcheck {

using Contract = WarpcheckContract;

constexpr DLDataType to_dlpack(Dtype dtype) {
  const auto bits = static_cast<std::uint8_t>(8 * size_of(dtype));
  switch (dtype) {
    case Dtype::f32:
    case Dtype::f16:
    case Dtype::f64:
      return {kDLFloat, bits, 1};
    case Dtype::bf16:
      return {kDLBfloat, bits, 1};
    case Dtype::e4m3:
      return {WARPCHECK_DLPACK_E4M3, bits, 1};
    case Dtype::e5m2:
      return {WARPCHECK_DLPACK_E5M2, bits, 1};
    case Dtype::e8m0:
      return {WARPCHECK_DLPACK_E8M0, bits, 1};
    case Dtype::boolean:
      return {WARPCHECK_DLPACK_BOOL, bits, 1};
    case Dtype::i8:
    case Dtype::i16:
    case Dtype::i32:
    case Dtype::i64:
      return {kDLInt, bits, 1};
    case Dtype::u8:
    case Dtype::u16:
    case Dtype::u32:
    case Dtype::u64:
      return {kDLUInt, bits, 1};
    case Dtype::e2m1x2:
      return {WARPCHECK_DLPACK_E2M1, 4, 2};
    case Dtype::i4x2:
      return {kDLInt, 4, 2};
    case Dtype::u4x2:
      return {kDLUInt, 4, 2};
  }
  __builtin_unreachable();
}

namespace detail {

// Sums of strings would add a third to the time that a file of one kernel takes to compile.
template <typename Error = std::invalid_argument>
[[noreturn, gnu::cold]] void throw_joined(std::initializer_list<std::string_view> parts) {
  std::string message;
  for (const std::string_view part : parts) message.append(part);
  throw Error(message);
}

}  // namespace detail

inline std::optional<Dtype> try_from_dlpack(DLDataType type) {
  for (const Dtype dtype : all_dtypes) {
    if (to_dlpack(dtype).code == type.code && to_dlpack(dtype).bits == type.bits) return dtype;
  }
  return std::nullopt;
}

inline Dtype from_dlpack(DLDataType type) {
  if (const std::optional<Dtype> dtype = try_from_dlpack(type)) return *dtype;
  detail::throw_joined({"a tensor has a DLPack type that warpcheck does not know"});
}

// Asking for a name that the case does not have throws, except where a function says otherwise.
class CaseView {
 public:
  explicit CaseView(const WarpcheckCall& call) : call_(&call) {}

  std::int64_t dim(std::string_view name) const {
    return required(call_->dims, call_->dim_count, name, "dim").size;
  }

  // Attributes of the operation and options of the subject.
  double number(std::string_view name) const { return attribute(name).number; }
  bool flag(std::string_view name) const { return attribute(name).number != 0; }
  std::string_view word(std::string_view name) const {
    const char* text = attribute(name).text;
    return text != nullptr ? text : "";
  }
  // For a variation, which a case may lack.
  double number(std::string_view name, double absent) const {
    return has_attribute(name) ? number(name) : absent;
  }
  std::string_view word(std::string_view name, std::string_view absent) const {
    return has_attribute(name) ? word(name) : absent;
  }

  bool has(std::string_view tensor_name) const {
    return find(call_->tensors, call_->tensor_count, tensor_name) != nullptr;
  }
  const DLTensor& tensor(std::string_view name) const {
    return required(call_->tensors, call_->tensor_count, name, "tensor").tensor;
  }
  Dtype dtype(std::string_view name) const { return from_dlpack(tensor(name).dtype); }

  // In elements.
  std::int64_t stride(std::string_view name, int axis) const {
    const DLTensor& found = tensor(name);
    if (axis < 0 || axis >= found.ndim) {
      detail::throw_joined({name, " has no axis ", std::to_string(axis)});
    }
    return found.strides[axis];
  }

  const WarpcheckDevice& device() const { return call_->device; }

  // Records a fact about this case, such as the algorithm chosen, for its finding.
  void record(const std::string& key, const std::string& text) const {
    call_->say(call_->harness, key.c_str(), text.c_str());
  }
  // Adds a remark to the subject's report, once however often it is made.
  void note(const std::string& text) const { record("note", text); }

  const WarpcheckCall& raw() const { return *call_; }

 private:
  template <typename Entry>
  static const Entry* find(const Entry* entries, int count, std::string_view name) {
    for (int i = 0; i < count; ++i) {
      if (name == entries[i].name) return &entries[i];
    }
    return nullptr;
  }

  template <typename Entry>
  static const Entry& required(const Entry* entries, int count, std::string_view name,
                               const char* what) {
    if (const Entry* entry = find(entries, count, name)) return *entry;
    detail::throw_joined({"this case has no ", what, " '", name, "'"});
  }

  bool has_attribute(std::string_view name) const {
    return find(call_->attributes, call_->attribute_count, name) != nullptr;
  }
  const WarpcheckAttribute& attribute(std::string_view name) const {
    return required(call_->attributes, call_->attribute_count, name, "attribute");
  }

  const WarpcheckCall* call_;
};

}  // namespace warpcheck
