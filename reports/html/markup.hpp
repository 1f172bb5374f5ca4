// Builds HTML and SVG as a tree, so that no string can become markup, and words numbers for people.
#pragma once

#include <pugixml.hpp>

#include <string>
#include <string_view>

namespace warpcheck::html {

// In text and attributes, control characters become visible escapes and bytes that are not UTF-8
// become U+FFFD.
class Element {
 public:
  explicit Element(pugi::xml_node node) : node_(node) {}

  // Returns the new child.
  Element add(const char* tag, const char* css_class = nullptr) const;

  // These return the same element.
  Element set(const char* attribute, std::string_view value) const;
  Element set(const char* attribute, double value) const;
  Element say(std::string_view words) const;

 private:
  pugi::xml_node node_;
};

// "1,234,567"
std::string with_commas(double count);
// "1 shard", "1,200 cases"
std::string counted(double count, std::string_view noun);
// "950", "12k", "3.4M"
std::string abbreviated(double count);
// "4.2 s", "12 min", "8 h"
std::string duration(double seconds);

}  // namespace warpcheck::html
