#include "fuzz/slice.hpp"

#include <nlohmann/json.hpp>

namespace warpcheck {

// A corpus has tens of thousands, so they go without keys.
void to_json(nlohmann::json& json, const Feature& feature) { json = {feature.key, feature.level}; }
void from_json(const nlohmann::json& json, Feature& feature) { feature = {json[0], json[1]}; }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Discovery, text, features, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Slice, known, untried, entry_chances, passed_before, seed,
                                   is_guided, only_untried, page)

std::string encode_slice(const Slice& slice) {
  nlohmann::json json = slice;
  json["generated"] = encode(slice.generated);
  return json.dump();
}

std::string encode_discovery(const Discovery& discovery) {
  return nlohmann::json(discovery).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Slice decode_slice(const std::string& line) {
  const nlohmann::json json = nlohmann::json::parse(line);
  Slice slice = json;
  slice.generated = decode<GeneratedCases>(json.at("generated"));
  return slice;
}

Discovery decode_discovery(const std::string& line) { return nlohmann::json::parse(line); }

}  // namespace warpcheck
