#include "plugins/watermark/horizon.hpp"

namespace weir::watermark {
namespace {

constexpr int64_t hour = 3600 * micros_per_second;
// An application takes the time by its own clock, and a moment before its transaction begins.
constexpr int64_t clock_skew = 10 * micros_per_second;

}  // namespace

void SourceFacts::take(const Json& facts) {
  clock = facts.value("clock", clock);
  utc_offset = std::min(utc_offset, facts.value("utc_offset", utc_offset));
  instance = facts.value("instance", "");
  if (facts.contains("open")) open = facts.at("open").get<std::set<std::string>>();
}

Horizon::Horizon(const Config& config, const Column& column, const Position& position,
                 const SourceFacts& facts, const std::optional<TextRange>& again, bool never_goes_back)
    : scale_(column, config.lookback),
      facts_(facts),
      is_empty_(column.meta(WEIR_META_GUESSED) == "nothing"),
      again_(again.has_value()),
      has_lookback_(!config.lookback.empty()),
      never_goes_back_(never_goes_back),
      has_rested_(facts.clock - position.moved_at > hour) {
  if (is_empty_) return;
  if (position.value && !position.type.empty() &&
      parse_type(position.type).is_text() != scale_.type().is_text()) {
    throw config_error("the watermark column " + shown(column.name) + " changed from " + position.type +
                       " to " + type_name(scale_.type()) + ", which has another order; run with --reload");
  }
  position_ = mark_of(position.value);
  hold_ = position.hold ? std::min(position_, mark_of(position.hold)) : position_;
  start_at_ = mark_of(config.start_at, "start_at");
  greatest_ = mark_of(position.loading ? position.cap : facts.greatest, "the greatest value");
  ceiling_ = at_clock(0);
  if (again) {
    if (!again->first.empty()) bounds_.lower = scale_.parse(again->first, "--range");
    if (!again->second.empty()) bounds_.upper = scale_.parse(again->second, "--range");
    if (bounds_.upper && bounds_.upper < bounds_.lower)
      throw config_error("--range: it ends before it starts");
    return;
  }
  std::optional<Mark> lower = std::min(hold_, less_lookback(position_));
  for (const auto& [transaction, floor] : position.open) {
    floors_[transaction] = mark_of(floor);
    if (never_goes_back || has_ended(transaction)) lower = std::min(lower, less_lookback(mark_of(floor)));
  }
  bounds_.lower = std::max(lower, start_at_);
}

std::optional<Mark> Horizon::mark_of(const std::optional<std::string>& text, const char* what) const {
  return text && !is_empty_ ? std::optional(scale_.parse(*text, what)) : std::nullopt;
}

std::optional<Mark> Horizon::at_clock(int64_t shift) const {
  const int64_t offset = scale_.type() == Kind::instant ? 0 : facts_.utc_offset * micros_per_second;
  return scale_.at_time(facts_.clock + offset + shift, std::max(greatest_, position_).value_or(Mark()));
}

bool Horizon::is_in_future(const Mark& mark) const {
  const auto latest = at_clock(scale_.type() == Kind::instant ? clock_skew : 26 * hour);
  return latest && mark > *latest;
}

// It began after the last read had looked for open transactions, unless it had another name then.
std::optional<Mark> Horizon::floor_of(const std::string& transaction) const {
  std::optional<Mark> floor = hold_;
  if (!transaction.starts_with("prepared")) return floor;
  for (const auto& other : floors_) floor = std::min(floor, other.second);
  return floor;
}

std::optional<Mark> Horizon::hold_for(const std::optional<Mark>& next) const {
  if (!next || !ceiling_) return next;
  std::optional<Mark> hold = std::min(next, has_lookback_ ? ceiling_ : at_clock(-clock_skew));
  if (!has_lookback_ && !facts_.open) {
    const std::optional<Mark> an_hour_before = scale_.before(*next, hour);
    hold = std::min(hold, has_rested_ ? std::max(an_hour_before, position_) : an_hour_before);
  }
  // What lies before this read's start was not looked at, so it is too late to wait for it.
  return std::max(hold, hold_);
}

std::optional<Mark> Horizon::next_start(const std::optional<Mark>& next) const {
  std::optional<Mark> start = std::min(hold_for(next), less_lookback(next));
  for (const auto& [transaction, floor] : floors_) {
    if (never_goes_back_ && !has_ended(transaction)) start = std::min(start, less_lookback(floor));
  }
  return std::max(start, start_at_);
}

void Horizon::advance(Position& position, const std::optional<Mark>& next) const {
  std::erase_if(position.open, [&](const auto& one) { return has_ended(one.first); });
  if (is_empty_) return;
  position.type = type_name(scale_.type());
  position.value = text_of(next);
  position.hold = hold_for(next) < next ? text_of(hold_for(next)) : std::nullopt;
  if (next != position_ && ceiling_) position.moved_at = facts_.clock;
}

}  // namespace weir::watermark
