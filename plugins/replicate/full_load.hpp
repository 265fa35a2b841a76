// Which of a table's load files make a full load that is new, and whether it is all there.
#pragma once

#include "plugins/lib/ledger/ledger.hpp"
#include "plugins/replicate/description.hpp"
#include "plugins/replicate/position.hpp"

namespace weir::replicate {

// Of the two files, the one that is less well known.
files::FileStatus status_of(const Delivery& delivery, files::Ledger& ledger);

struct FullLoad {
  Load load;
  std::vector<Delivery> files;
  std::vector<Delivery> left_over;  // From an earlier load, and not read before.
  std::string waits_for;            // If it cannot be read yet.
};

// In the ledger, the remark on a load's files is its number.
std::optional<FullLoad> find_new_load(const std::vector<Delivery>& present, const Position& position,
                                      files::Ledger& ledger, const Settings& settings);

// "... waits for its .dfm", or for its data.
std::string missing_half(const Delivery& delivery);
bool has_settled(const Delivery& delivery, const Settings& settings);

}  // namespace weir::replicate
