#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace minimpi::command {

struct Curve {
  struct Point {
    std::size_t bytes;
    double nanoseconds;
  };

  std::string name;
  std::vector<Point> points;
};

// An SVG of time over message size, on logarithmic axes. Its texts must hold no markup.
std::string plot_svg(const std::string& title, const std::string& subtitle,
                     const std::vector<Curve>& curves);

}  // namespace minimpi::command
