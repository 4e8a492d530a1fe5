#include "tools/command/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/command/support.hpp"

namespace minimpi::command {
namespace {

constexpr double kLeft = 80;
constexpr double kRight = 640;
constexpr double kTop = 70;
constexpr double kBottom = 440;

// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array<const char*, 7> kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                 "#e69f00", "#56b4e9", "#000000"};
// Curves often coincide, and dashes let one show through another.
constexpr std::array<const char*, 3> kDashes = {"none", "8 4", "2 3"};

// A logarithmic scale that grows to whole powers of its base.
struct Axis {
  double base;
  double start;
  double end;
  int lowest = INT32_MAX;
  int highest = INT32_MIN;

  double exponent(double value) const { return std::log2(std::max(value, 1.0)) / std::log2(base); }
  void include(double value) {
    lowest = std::min(lowest, static_cast<int>(std::floor(exponent(value))));
    highest = std::max({highest, lowest + 1, static_cast<int>(std::ceil(exponent(value)))});
  }
  double place(double value) const {
    return start + (end - start) * (exponent(value) - lowest) / (highest - lowest);
  }
};

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text,
                     int size = 13) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' font-size='{}'>{}</text>\n", x,
                     y, anchor, size, text);
}

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view style) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' {}/>\n", x1, y1, x2, y2, style);
}

std::string svg_grid(const Axis& across, const Axis& up) {
  constexpr std::string_view kStyle = "stroke='#ddd'";
  std::string svg;
  const int stride = (across.highest - across.lowest) / 10 + 1;
  for (int power = across.lowest; power <= across.highest; power += stride) {
    const double x = across.place(std::pow(across.base, power));
    svg += svg_line(x, kTop, x, kBottom, kStyle);
    svg += svg_text(x, kBottom + 20, "middle", size_text(std::size_t{1} << power));
  }
  for (int power = up.lowest; power <= up.highest; ++power) {
    const double y = up.place(std::pow(up.base, power));
    svg += svg_line(kLeft, y, kRight, y, kStyle);
    svg += svg_text(kLeft - 8, y + 4, "end", duration_text(std::pow(up.base, power)));
  }
  return svg + svg_text((kLeft + kRight) / 2, kBottom + 44, "middle", "message size in bytes");
}

}  // namespace

std::string plot_svg(const std::string& title, const std::string& subtitle,
                     const std::vector<Curve>& curves) {
  Axis across{2, kLeft, kRight};
  Axis up{10, kBottom, kTop};
  for (const Curve& curve : curves) {
    for (const auto [bytes, nanoseconds] : curve.points) {
      across.include(static_cast<double>(bytes));
      up.include(nanoseconds);
    }
  }
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' width='880' height='500' viewBox='0 0 880 500' "
      "font-family='sans-serif'>\n<rect width='880' height='500' fill='white'/>\n";
  svg += svg_text(kLeft, 28, "start", title, 18) + svg_text(kLeft, 50, "start", subtitle);
  if (!curves.empty()) svg += svg_grid(across, up);

  for (std::size_t index = 0; index < curves.size(); ++index) {
    const char* colour = kColours.at(index % kColours.size());
    const std::string style =
        fmt::format("fill='none' stroke='{}' stroke-width='2' stroke-dasharray='{}'", colour,
                    kDashes.at(index % kDashes.size()));
    std::string points;
    for (const auto [bytes, nanoseconds] : curves[index].points) {
      const double x = across.place(static_cast<double>(bytes));
      const double y = up.place(nanoseconds);
      points += fmt::format("{:.1f},{:.1f} ", x, y);
      svg += fmt::format(
          "<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'><title>{}, {}: {}</title></circle>\n", x,
          y, colour, curves[index].name, size_text(bytes), duration_text(nanoseconds));
    }
    svg += fmt::format("<polyline points='{}' {}/>\n", points, style);
    const double y = kTop + 8 + 22 * static_cast<double>(index);
    svg += svg_line(kRight + 20, y, kRight + 52, y, style);
    svg += svg_text(kRight + 60, y + 4, "start", curves[index].name);
  }
  return svg + "</svg>\n";
}

}  // namespace minimpi::command
