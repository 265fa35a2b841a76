// Finds the keys that updates have left behind. A before image and its update share a sequence, and may be
// read in any order.
#pragma once

#include "plugins/lib/scratch/duck.hpp"

namespace weir::watermark {

class OldKeys {
 public:
  OldKeys(duck::Scratch& scratch, Schema feed);

  // Rows of the feed, with the before images still among them.
  void note(const Batch& rows, const std::vector<bool>& is_image);
  // As deletes in the feed's schema.
  void visit(const BatchVisitor& visit);

 private:
  duck::Scratch& scratch_;
  Schema feed_;
  Schema noted_;  // The key, and the change's sequence and time.
  std::optional<duck::Appender> rows_;
  bool has_images_ = false;
};

}  // namespace weir::watermark
