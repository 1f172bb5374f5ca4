// The report's figures, as inline SVG that style.css colours. Each is added to `parent`.
#pragma once

#include <string>
#include <vector>

#include "reports/html/campaigns.hpp"
#include "reports/html/markup.hpp"

namespace warpcheck::html {

// A line for each series, over time.
void draw_lines(Element parent, const std::string& caption, const std::vector<Series>& lines);

// Both count cases, on a logarithmic scale so that a rare bin shows.
void draw_errors(Element parent, const Histogram& bins);
void draw_sizes(Element parent, const std::string& dim, const Histogram& bins);

// The share of the cases that had each value.
void draw_shares(Element parent, const std::string& choice,
                 const std::map<std::string, Count>& cases);

void draw_map(Element parent, const WrongMap& map);

}  // namespace warpcheck::html
