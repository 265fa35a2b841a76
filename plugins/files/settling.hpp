// Waits for files that are still being written.
#pragma once

#include "plugins/files/listing.hpp"

namespace weir::files {

// The dataset's files, once they have not changed for `time`. Those that go on changing are `unsettled`.
Entry settled_entry(const Listing& listing, const std::string& dataset, std::chrono::microseconds time,
                    const Context& context);

}  // namespace weir::files
