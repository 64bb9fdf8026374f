#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace pcn::report {

// Markup can only come from a constant of the program, so no text from outside becomes any by mistake.
struct Markup {
  consteval Markup(const char* constant) : text(constant) {}
  const char* text;
};

// A piece of a page. This is the one place where text is escaped.
class Html {
 public:
  Html() = default;
  explicit Html(Markup markup) : text_(markup.text) {}

  // Fills the pattern's {} with numbers and Html as they are, and with strings escaped.
  template <class... Values>
  Html& Add(Markup pattern, const Values&... values) {
    text_ += fmt::format(fmt::runtime(pattern.text), Safe(values)...);
    return *this;
  }

  Html& operator+=(const Html& more) {
    text_ += more.text_;
    return *this;
  }

  bool empty() const { return text_.empty(); }
  const std::string& text() const { return text_; }

 private:
  static std::string Safe(std::string_view text);
  static std::string_view Safe(const Html& html) { return html.text_; }
  template <class Number>
  requires(std::is_arithmetic_v<Number> && sizeof(Number) > 1) static Number Safe(Number number) {
    return number;
  }

  std::string text_;
};

}  // namespace pcn::report
