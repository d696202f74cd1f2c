// The cells of one line of a text table.
#pragma once

#include <optional>
#include <string_view>

namespace ev::cpu {

// As a separator, any run of spaces and tabs.
constexpr char kWhiteSpace = ' ';

// Gives each cell without its quotes and the spaces around it, and stops at a comment.
class Cells {
 public:
  Cells(std::string_view line, char separator) : rest_(line), separator_(separator) {}

  std::optional<std::string_view> next();

 private:
  std::string_view rest_;
  char separator_;
  bool finished_ = false;
};

// Whether a line is a comment, or has nothing but separators.
bool is_blank(std::string_view line);

}  // namespace ev::cpu
