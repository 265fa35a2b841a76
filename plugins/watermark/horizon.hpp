// Where a read starts, and how far the position may move: never past the source's clock, and not beyond what
// a late commit may still bring.
#pragma once

#include <set>

#include "plugins/watermark/config.hpp"
#include "plugins/watermark/position.hpp"
#include "plugins/watermark/scale.hpp"

namespace weir::watermark {

// What the source showed just before the read. See WEIR_SELECTION_FACTS.
struct SourceFacts {
  void take(const Json& facts);

  bool tells_greatest = false;
  std::optional<std::string> greatest;
  int64_t clock = now_micros();
  int64_t utc_offset = 0;  // The least that times without a zone may have been written in.
  std::string instance;
  std::optional<std::set<std::string>> open;
};

using TextRange = std::pair<std::string, std::string>;  // An empty end is open.

struct Bounds {
  std::optional<Mark> lower;
  std::optional<Mark> upper;
};

// Among optional marks, none stands before every value.
class Horizon {
 public:
  // `again` is --range. With `never_goes_back`, each read starts early enough for all open transactions; else
  // only the first read after one has ended does.
  Horizon(const Config& config, const Column& column, const Position& position, const SourceFacts& facts,
          const std::optional<TextRange>& again, bool never_goes_back);

  const Scale& scale() const { return scale_; }
  const Bounds& bounds() const { return bounds_; }
  bool reads_again() const { return again_; }
  std::optional<Mark> mark_of(const std::optional<std::string>& text,
                              const char* what = "the position") const;
  std::optional<std::string> text_of(const std::optional<Mark>& mark) const {
    return mark ? std::optional(scale_.text(*mark)) : std::nullopt;
  }

  bool is_past(const Mark& mark) const { return scale_.is_finite(mark) && (!ceiling_ || mark <= *ceiling_); }
  // Further ahead of the clock than any time zone can explain.
  bool is_in_future(const Mark& mark) const;
  // The greatest value from before the read, unless it lies ahead of the clock.
  std::optional<Mark> cap() const { return greatest_ && is_past(*greatest_) ? greatest_ : std::nullopt; }
  // The same, for a load whose rows cannot tell a better one.
  std::optional<Mark> cap_or_clock() const { return greatest_ && !cap() ? ceiling_ : greatest_; }
  // The least value that a transaction which the position does not know of may write.
  std::optional<Mark> floor_of(const std::string& transaction) const;

  // Where the next read starts, if the position moves to `next`.
  std::optional<Mark> next_start(const std::optional<Mark>& next) const;
  void advance(Position& position, const std::optional<Mark>& next) const;

 private:
  std::optional<Mark> at_clock(int64_t shift) const;
  std::optional<Mark> hold_for(const std::optional<Mark>& next) const;
  std::optional<Mark> less_lookback(const std::optional<Mark>& mark) const {
    return mark ? scale_.less_lookback(*mark) : std::nullopt;
  }
  bool has_ended(const std::string& transaction) const {
    return !facts_.open || !facts_.open->contains(transaction);
  }

  Scale scale_;
  SourceFacts facts_;
  bool is_empty_;  // The column has no values, and so no type to go by.
  bool again_;
  bool has_lookback_;
  bool never_goes_back_;
  bool has_rested_;  // The position has stood still for as long as a late commit is waited for.
  Bounds bounds_;
  std::optional<Mark> position_;
  std::optional<Mark> hold_;
  std::optional<Mark> start_at_;
  std::optional<Mark> greatest_;
  std::optional<Mark> ceiling_;
  std::map<std::string, std::optional<Mark>> floors_;
};

}  // namespace weir::watermark
