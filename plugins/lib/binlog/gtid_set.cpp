#include "plugins/lib/binlog/gtid_set.hpp"

#include <format>
#include <ranges>

namespace weir::mysql {
namespace {

constexpr size_t uuid_length = 36;

bool is_mariadb_source(const std::string& source) { return source.size() < uuid_length; }

std::string_view take_part(std::string_view& text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  const std::string_view part = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return trimmed(part);
}

std::optional<std::string> uuid_bytes(std::string text) {
  std::erase(text, '-');
  return text.size() == 32 ? parse_hex(text) : std::nullopt;
}

}  // namespace

std::string uuid_text(std::string_view bytes) {
  std::string text = to_hex(Wire(bytes).bytes(16));
  for (const size_t place : {20U, 16U, 12U, 8U}) text.insert(place, 1, '-');
  return text;
}

std::string Gtid::text() const {
  return std::format("{}{}{}", source, is_mariadb_source(source) ? '-' : ':', number);
}

std::optional<GtidSet> GtidSet::parse(std::string_view text, Flavour flavour) {
  GtidSet set;
  for (text = trimmed(text); !text.empty();) {
    const std::string_view part = take_part(text, ',');
    if (!(flavour == Flavour::mysql ? set.add_mysql(part) : set.add_mariadb(part))) return std::nullopt;
  }
  return set;
}

bool GtidSet::add_mariadb(std::string_view text) {
  const auto domain = parse_number<uint32_t>(take_part(text, '-'));
  const auto server = parse_number<uint32_t>(take_part(text, '-'));
  const auto number = parse_number<uint64_t>(text);
  if (domain && server && number) add({std::format("{}-{}", *domain, *server), *number});
  return domain && server && number;
}

bool GtidSet::add_mysql(std::string_view text) {
  const auto bytes = uuid_bytes(std::string(take_part(text, ':')));
  if (!bytes) return false;
  std::string source = uuid_text(*bytes);
  while (!text.empty()) {
    std::string_view part = take_part(text, ':');
    if (part.empty() || part.size() > 41) return false;
    if (!is_digit(part[0])) {
      source = source.substr(0, uuid_length) + ":" + lower_case(part);
      continue;
    }
    const auto first = parse_number<int64_t>(take_part(part, '-'));
    const auto last = part.empty() ? first : parse_number<int64_t>(part);
    if (first < 1 || last < first) return false;
    add(source, static_cast<uint64_t>(*first), static_cast<uint64_t>(*last));
  }
  return true;
}

std::string GtidSet::text() const {
  return join(sources_, ",", [](const auto& one) {
    const auto& [source, spans] = one;
    if (is_mariadb_source(source)) return Gtid{source, spans.back().second}.text();
    return source + ":" + join(spans, ":", [](const auto& span) {
             return span.first == span.second ? std::to_string(span.first)
                                              : std::format("{}-{}", span.first, span.second);
           });
  });
}

std::string GtidSet::encoded() const {
  const bool has_tags =
      std::ranges::any_of(sources_, [](const auto& one) { return one.first.size() > uuid_length; });
  std::string bytes;
  // With tags, the count stands between two bytes that give the format.
  put_little(bytes, has_tags ? (uint64_t{1} << 56U) | (sources_.size() << 8U) | 1U : sources_.size(), 8);
  for (const auto& [source, spans] : sources_) {
    bytes += uuid_bytes(source.substr(0, uuid_length)).value();
    const std::string tag = source.substr(std::min(source.size(), uuid_length + 1));
    if (has_tags) bytes += static_cast<char>(tag.size() * 2) + tag;
    put_little(bytes, spans.size(), 8);
    for (const auto& [first, last] : spans) {
      put_little(bytes, first, 8);
      put_little(bytes, last + 1, 8);
    }
  }
  return bytes;
}

GtidSet GtidSet::heads() const {
  std::map<std::string, Gtid> by_domain;
  for (const auto& [source, spans] : sources_) {
    Gtid& head = by_domain[source.substr(0, source.find('-'))];
    if (spans.back().second > head.number) head = {source, spans.back().second};
  }
  GtidSet heads;
  for (const Gtid& head : std::views::values(by_domain)) heads.add(head);
  return heads;
}

bool GtidSet::contains(const Gtid& gtid) const {
  const auto found = sources_.find(gtid.source);
  if (found == sources_.end()) return false;
  const auto span = std::ranges::lower_bound(found->second, gtid.number, {}, &Spans::value_type::second);
  return span != found->second.end() && span->first <= gtid.number;
}

bool GtidSet::contains(const GtidSet& other) const {
  return std::ranges::all_of(other.sources_, [&](const auto& theirs) {
    const auto own = sources_.find(theirs.first);
    return own != sources_.end() && std::ranges::all_of(theirs.second, [&](const auto& wanted) {
             const auto span =
                 std::ranges::lower_bound(own->second, wanted.second, {}, &Spans::value_type::second);
             return span != own->second.end() && span->first <= wanted.first;
           });
  });
}

uint64_t GtidSet::size() const {
  uint64_t count = 0;
  for (const Spans& spans : std::views::values(sources_)) {
    for (const auto& [first, last] : spans) count += last - first + 1;
  }
  return count;
}

std::optional<Gtid> GtidSet::last_of(const std::string& source) const {
  if (!sources_.contains(source)) return std::nullopt;
  return Gtid{source, sources_.at(source).back().second};
}

void GtidSet::add(const std::string& source, uint64_t first, uint64_t last) {
  if (first == 0 || last < first) return;
  Spans& spans = sources_[source];
  const auto from = std::ranges::lower_bound(spans, first - 1, {}, &Spans::value_type::second);
  auto to = from;
  for (; to != spans.end() && to->first - 1 <= last; ++to) {
    first = std::min(first, to->first);
    last = std::max(last, to->second);
  }
  spans.emplace(spans.erase(from, to), first, last);
}

void GtidSet::add(const Gtid& gtid) {
  add(gtid.source, is_mariadb_source(gtid.source) ? 1 : gtid.number, gtid.number);
}

void GtidSet::add(const GtidSet& other) {
  for (const auto& [source, spans] : other.sources_) {
    for (const auto& [first, last] : spans) add(source, first, last);
  }
}

void GtidSet::keep_only(const GtidSet& other) {
  for (const auto& [source, spans] : std::exchange(sources_, {})) {
    if (!other.sources_.contains(source)) continue;
    for (const auto& own : spans) {
      for (const auto& theirs : other.sources_.at(source))
        add(source, std::max(own.first, theirs.first), std::min(own.second, theirs.second));
    }
  }
}

GtidSet GtidSet::before(const Gtid& gtid) const {
  GtidSet limit = *this;
  limit.sources_.erase(gtid.source);
  if (gtid.number > 1) limit.add(gtid.source, 1, gtid.number - 1);
  limit.keep_only(*this);
  return limit;
}

}  // namespace weir::mysql
