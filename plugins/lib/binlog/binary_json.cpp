#include "plugins/lib/binlog/binary_json.hpp"

#include <boost/beast/core/detail/base64.hpp>

#include "plugins/lib/binlog/values.hpp"
#include "plugins/lib/binlog/wire.hpp"

namespace weir::mysql {
namespace {

// The server's own limit is 100.
constexpr int most_json_depth = 128;

struct JsonNode {
  char bracket = 0;  // '[' or '{', unless it is a scalar.
  std::string scalar{};
  std::string key{};
  std::vector<JsonNode> members{};
};

std::string quoted_json(std::string_view text) {
  if (!is_utf8(text)) throw data_error("a JSON value has text that is not UTF-8");
  return json_quoted(text);
}

// The fewest digits that read back, with an exponent only for what is very large or very small.
std::string double_text(double value) {
  std::array<char, 64> buffer{};
  const auto printed = [&](std::chars_format format) {
    return std::string(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  };
  if (!std::isfinite(value)) Wire::malformed();
  const std::string scientific = printed(std::chars_format::scientific);
  const std::string digits = scientific.substr(0, scientific.find('e'));
  const int exponent = parse_number<int>(scientific.substr(digits.size() + 1)).value();
  if (exponent < -15 || (exponent >= 15 && std::trunc(value) == value))
    return std::format("{}e{}", digits, exponent);
  const std::string fixed = printed(std::chars_format::fixed);
  return fixed.find('.') == std::string::npos ? fixed + ".0" : fixed;
}

// A value of an SQL type that JSON lacks.
std::string opaque_text(WireType type, std::string_view bytes) {
  Wire wire(bytes);
  if (type == WireType::decimal) {
    const size_t precision = wire.byte();
    const size_t scale = wire.byte();
    return decimal_text(wire.rest(), precision, scale);
  }
  if (type == WireType::date || type == WireType::old_time || type == WireType::old_datetime ||
      type == WireType::old_timestamp) {
    const uint64_t given = wire.little(8);
    const bool is_negative = static_cast<int64_t>(given) < 0;
    const uint64_t bits = is_negative ? 0 - given : given;
    CivilTime time = type == WireType::old_time ? unpack_time(bits >> 24U) : unpack_datetime(bits >> 24U);
    time.micros = static_cast<uint32_t>(bits & 0xFFFFFFU);
    time.is_negative = is_negative;
    if (type == WireType::old_time) return '"' + time.time_text(6) + '"';
    return '"' + time.date_text() + (type == WireType::date ? "" : " " + time.time_text(6)) + '"';
  }
  if (constexpr WireType var_string{253}; type == var_string) return quoted_json(bytes);
  namespace base64 = boost::beast::detail::base64;
  constexpr size_t bytes_per_line = 57;
  std::string text = std::format("base64:type{}:", static_cast<int>(type));
  for (size_t at = 0; at < bytes.size(); at += bytes_per_line) {
    const std::string_view part = bytes.substr(at, bytes_per_line);
    std::string line(base64::encoded_size(part.size()), '\0');
    base64::encode(line.data(), std::to_address(part.begin()), part.size());
    text += (at > 0 ? "\n" : "") + line;
  }
  return json_quoted(text);
}

class JsonTreeReader {
 public:
  static JsonNode read(std::string_view binary) {
    // A column that may not be NULL is so empty until it is given a value.
    if (binary.empty()) return {.scalar = "null"};
    return JsonTreeReader(binary.size()).value(static_cast<uint8_t>(binary[0]), Wire(binary.substr(1)), 0);
  }

 private:
  explicit JsonTreeReader(size_t bytes) : unread_(bytes) {}

  // Offsets could lead to the same bytes again and again.
  std::string_view spend(std::string_view bytes) {
    if (bytes.size() > unread_) Wire::malformed();
    unread_ -= bytes.size();
    return bytes;
  }

  std::string_view counted_bytes(Wire& wire) {
    uint64_t count = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
      const uint64_t part = wire.byte();
      count |= (part & 0x7FU) << shift;
      if (part < 0x80) break;
    }
    return spend(wire.bytes(count));
  }

  JsonNode value(uint8_t type, Wire wire, int depth) {
    if (type <= 3) return container(type <= 1, type % 2 == 0 ? 2 : 4, wire.rest(), depth);
    return {.scalar = scalar(type, wire)};
  }

  std::string scalar(uint8_t type, Wire wire) {
    switch (type) {
      case 4: return std::array{"null", "true", "false"}[wire.byte() % 3];
      case 5: return std::to_string(wire.signed_little(2));
      case 6: return std::to_string(wire.little(2));
      case 7: return std::to_string(wire.signed_little(4));
      case 8: return std::to_string(wire.little(4));
      case 9: return std::to_string(wire.signed_little(8));
      case 10: return std::to_string(wire.little(8));
      case 11: return double_text(std::bit_cast<double>(wire.little(8)));
      case 12: return quoted_json(counted_bytes(wire));
      case 15: {
        const auto sql_type = static_cast<WireType>(wire.byte());
        return opaque_text(sql_type, counted_bytes(wire));
      }
      default: Wire::malformed();
    }
  }

  // It has a count and a size, an entry for each key, and one for each value. A small value stands in its entry.
  JsonNode container(bool is_object, size_t width, std::string_view bytes, int depth) {
    if (depth > most_json_depth) Wire::malformed();
    const auto from = [&](uint64_t offset) {
      Wire wire(bytes);
      wire.bytes(offset);
      return wire;
    };
    Wire entries(bytes);
    const uint64_t count = entries.little(width);
    entries.bytes(width);
    Wire keys(entries.bytes(is_object ? count * (width + 2) : 0));
    entries = Wire(spend(entries.bytes(count * (width + 1))));
    JsonNode node{.bracket = is_object ? '{' : '['};
    node.members.reserve(count);
    while (!entries.at_end()) {
      const uint8_t type = entries.byte();
      Wire entry(entries.bytes(width));
      const bool is_inline = type >= 4 && type <= (width == 4 ? 8 : 6);
      node.members.push_back(value(type, is_inline ? entry : from(entry.little(width)), depth + 1));
      if (!is_object) continue;
      Wire key = from(keys.little(width));
      node.members.back().key = spend(key.bytes(keys.little(2)));
    }
    return node;
  }

  size_t unread_;
};

void print_json(const JsonNode& node, std::string& text, int depth) {
  if (depth > most_json_depth) Wire::malformed();
  if (node.bracket == 0) {
    text += node.scalar;
    return;
  }
  text += node.bracket;
  for (const JsonNode& member : node.members) {
    if (&member != node.members.data()) text += ", ";
    if (node.bracket == '{') text += quoted_json(member.key) + ": ";
    print_json(member, text, depth + 1);
  }
  text += node.bracket == '{' ? '}' : ']';
}

// One step of a path such as $.a."b c"[last-1]: where it leads among a node's members.
struct JsonStep {
  size_t place = 0;
  bool is_there = false;
  std::string key{};
};

JsonStep step_to_key(std::string_view& path, const JsonNode& node) {
  size_t end = std::min(path.find_first_of(".["), path.size());
  JsonStep step{.key = std::string(path.substr(0, end))};
  if (path.starts_with('"')) {
    for (end = 1; end < path.size() && path[end] != '"';) end += path[end] == '\\' ? 2U : 1U;
    end = std::min(end + 1, path.size());
    const Json key = Json::parse(path.substr(0, end), nullptr, false);
    if (!key.is_string()) Wire::malformed();
    step.key = key.get<std::string>();
  }
  path.remove_prefix(end);
  if (node.bracket != '{') Wire::malformed();
  // Keys are in the order of their lengths first.
  const auto found = std::ranges::partition_point(node.members, [&](const JsonNode& one) {
    return one.key.size() != step.key.size() ? one.key.size() < step.key.size() : one.key < step.key;
  });
  step.place = static_cast<size_t>(found - node.members.begin());
  step.is_there = found != node.members.end() && found->key == step.key;
  return step;
}

JsonStep step_to_element(std::string_view& path, const JsonNode& node) {
  Wire wire(path);
  std::string_view index = wire.bytes(path.find(']'));
  path = wire.rest().substr(1);
  const bool is_from_end = index.starts_with("last");
  if (is_from_end) index = index.size() > 5 ? index.substr(5) : "0";
  const auto number = parse_number<size_t>(index);
  if (!number) Wire::malformed();
  const size_t size = node.members.size();
  if (*number >= size) return {is_from_end ? 0 : size, false};
  return {is_from_end ? size - 1 - *number : *number, true};
}

void apply_difference(JsonNode& root, Wire& wire) {
  enum : uint8_t { replace, insert, remove };
  const uint8_t operation = wire.byte();
  std::string_view path = wire.packed_bytes();
  if (operation > remove || !path.starts_with('$')) Wire::malformed();
  path.remove_prefix(1);
  JsonNode value = operation == remove ? JsonNode() : JsonTreeReader::read(wire.packed_bytes());
  JsonNode* node = &root;
  for (int depth = 0; !path.empty(); ++depth) {
    const bool is_key = path[0] == '.';
    path.remove_prefix(1);
    JsonStep step = is_key ? step_to_key(path, *node) : step_to_element(path, *node);
    // Any other value is its own first element.
    if (!is_key && node->bracket != '[') continue;
    const auto member = node->members.begin() + static_cast<ptrdiff_t>(step.place);
    if (path.empty() && operation == insert && !(is_key && step.is_there)) {
      value.key = std::move(step.key);
      node->members.insert(member, std::move(value));
      return;
    }
    if (!step.is_there || depth > most_json_depth) Wire::malformed();
    if (path.empty() && operation == remove) {
      node->members.erase(member);
      return;
    }
    node = &*member;
  }
  if (operation == remove) Wire::malformed();
  value.key = std::move(node->key);
  *node = std::move(value);
}

}  // namespace

std::string json_text(std::string_view binary, std::string_view differences) {
  JsonNode root = JsonTreeReader::read(binary);
  for (Wire wire(differences); !wire.at_end();) apply_difference(root, wire);
  std::string text;
  print_json(root, text, 0);
  return text;
}

}  // namespace weir::mysql
