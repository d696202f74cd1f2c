#include "cpu/cells.h"

#include "cpu/decimal.h"

namespace ev::cpu {
namespace {

constexpr std::string_view kSeparators = ",;|\t";

// The bytes of the space that `text`, which is not empty, begins with; or 0.
size_t space_at(std::string_view text) {
  constexpr char kEndOfFile = 0x1a;  // which Windows's `copy` appends
  if (text[0] == ' ' || text[0] == '\t' || text[0] == kEndOfFile) return 1;
  if (static_cast<unsigned char>(text[0]) < 0x80) return 0;
  return text.starts_with("\u00a0") ? 2 : text.starts_with("\ufeff") ? 3 : 0;
}

// A spreadsheet's #N/A, #VALUE! or #### must not pass as a comment, which would hide its row.
bool is_comment(std::string_view text) {
  if (text[0] != '#') return false;
  if (text.starts_with("#N/A") || text.starts_with("#NV")) return false;
  const size_t name = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1);
  if (name > 2 && name != text.npos && (text[name] == '!' || text[name] == '?')) return false;
  const size_t hashes = text.find_first_not_of('#');
  return hashes < 2 || hashes == text.npos || kSeparators.find(text[hashes]) == text.npos;
}

}  // namespace

std::optional<std::string_view> Cells::next() {
  if (finished_) return {};
  while (!rest_.empty() && (separator_ == kWhiteSpace || rest_[0] != separator_)) {
    const size_t space = space_at(rest_);
    if (space == 0) break;
    rest_.remove_prefix(space);
  }
  size_t at = 0, filled = 0;
  bool quoted = false, may_comment = true;
  finished_ = true;
  while (at < rest_.size()) {
    const char byte = rest_[at];
    if (static_cast<signed char>(byte) > '#' && byte != separator_) {  // no space, quote or comment
      filled = ++at;
      continue;
    }
    if (byte == '"' && rest_[0] == '"') quoted = !quoted;
    const size_t space = space_at(rest_.substr(at));
    if (!quoted) {
      if (byte == separator_ || (separator_ == kWhiteSpace && space > 0)) {
        finished_ = false;
        break;
      }
      if (byte == '#' && may_comment) {
        // In the middle of a note, such as "run #3", it is just a sign.
        const bool in_note = filled > 0 && rest_[0] != '"' && !is_number(rest_.substr(0, filled));
        if (!in_note && is_comment(rest_.substr(at))) break;
        may_comment = false;
      }
    }
    at += space > 0 ? space : 1;
    if (space == 0) filled = at;
  }
  std::string_view cell = rest_.substr(0, filled);
  if (cell.empty() && separator_ == kWhiteSpace) return {};
  if (!finished_) rest_.remove_prefix(at + (separator_ != kWhiteSpace));
  if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') {
    cell = cell.substr(1, cell.size() - 2);
    while (cell.starts_with(' ')) cell.remove_prefix(1);
    while (cell.ends_with(' ')) cell.remove_suffix(1);
  }
  return cell;
}

bool is_blank(std::string_view line) {
  while (!line.empty()) {
    if (const size_t space = space_at(line)) {
      line.remove_prefix(space);
    } else if (line[0] == '"' || kSeparators.find(line[0]) != line.npos) {
      line.remove_prefix(1);
    } else {
      return is_comment(line) || line[0] == '%' || line.starts_with("//");
    }
  }
  return true;
}

}  // namespace ev::cpu
