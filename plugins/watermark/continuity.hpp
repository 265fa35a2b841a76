// Whether the source is still the one that a position was taken from.
#pragma once

#include "plugins/watermark/horizon.hpp"

namespace weir::watermark {

// What can be done about rows before the position that may have changed.
enum class Remedy : uint8_t {
  compare,  // Compare their keys and values with the table's.
  reread,   // Read all rows again.
  none,     // No row may come twice, or the old ones are no longer there to read.
};

// Sets `doubt`. In a source that was restored, an open transaction may also write any value.
void suspect_restore(Position& position, const SourceFacts& facts, std::string sign);

// Notes the facts in the position. If old rows may have changed, it sets `doubt` and moves the position
// back.
void take_facts(Position& position, const SourceFacts& facts, const Horizon& horizon, Remedy remedy,
                bool never_goes_back);

}  // namespace weir::watermark
