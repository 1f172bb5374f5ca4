#include "core/json.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "core/text.hpp"

namespace warpcheck {
namespace {

constexpr std::size_t longest_quote = 60;
constexpr std::size_t longest_parser_message = 200;

UsageError mismatch(const Json& json, std::string_view what, std::string_view wanted) {
  return UsageError{text("{} must be {}, not {}", printable(what), wanted,
                         to_text(json, -1).substr(0, longest_quote))};
}

}  // namespace

Json parse_json(std::string_view source) {
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > deepest_json_nesting) {
      throw UsageError(text("nested deeper than the limit of {} levels", deepest_json_nesting));
    }
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed).second) {
      throw UsageError(text("the key {} appears twice", to_text(parsed, -1)));
    }
    return true;
  };
  try {
    return Json::parse(source, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    std::string message = error.what();
    // A line of a .jsonl file has a number of its own, which "line 1" would contradict.
    constexpr std::string_view first_line = "line 1, ";
    const std::size_t place = message.find(first_line);
    if (place != std::string::npos && source.find('\n') == std::string_view::npos)
      message.erase(place, first_line.size());
    throw UsageError("not valid UTF-8 JSON: " +
                     printable(message.substr(message.find(' ') + 1, longest_parser_message)));
  }
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& as_object(const Json& json, std::string_view what) {
  if (!json.is_object()) throw mismatch(json, what, "an object");
  return json;
}

const Json& as_array(const Json& json, std::string_view what) {
  if (!json.is_array()) throw mismatch(json, what, "a list");
  return json;
}

std::string as_string(const Json& json, std::string_view what) {
  if (!json.is_string()) throw mismatch(json, what, "a string");
  return json.get<std::string>();
}

double as_number(const Json& json, std::string_view what) {
  if (!json.is_number()) throw mismatch(json, what, "a number");
  return json.get<double>();
}

std::int64_t as_integer(const Json& json, std::string_view what, std::int64_t least,
                        std::int64_t most) {
  const double number = json.is_number() ? json.get<double>() : not_a_number;
  if (number != std::floor(number)) throw mismatch(json, what, "a whole number");
  if (number < static_cast<double>(least)) throw mismatch(json, what, text("at least {}", least));
  if (number > static_cast<double>(most)) {
    throw mismatch(json, what, text("within the limit of {}", most));
  }
  return static_cast<std::int64_t>(number);
}

Value as_value(const Json& json, std::string_view what) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  throw mismatch(json, what, "a number, a word, true or false");
}

Json value_to_json(const Value& value) {
  const double* number = std::get_if<double>(&value);
  if (number != nullptr && *number == std::floor(*number) && std::abs(*number) < 0x1p53) {
    return static_cast<std::int64_t>(*number);
  }
  return std::visit([](const auto& held) { return Json(held); }, value);
}

void require_keys(const Json& json, std::string_view what, const std::vector<std::string>& valid) {
  for (const auto& item : as_object(json, what).items()) require_index(valid, item.key(), "key");
}

const Json& required(const Json& object, const std::string& key) {
  if (!object.contains(key)) throw UsageError(text("the key '{}' is missing", key));
  return object[key];
}

const Json& object_at(const Json& object, const std::string& key) {
  static const Json empty = Json::object();
  return object.contains(key) ? as_object(object[key], key) : empty;
}

const Json& array_at(const Json& object, const std::string& key) {
  static const Json empty = Json::array();
  return object.contains(key) ? as_array(object[key], key) : empty;
}

}  // namespace warpcheck
