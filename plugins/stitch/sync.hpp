// One run of a tap, or one reading of its saved messages.
#pragma once

#include "plugins/stitch/catalog.hpp"

namespace weir::stitch {

// Emits the rows and checkpoints of the streams that `read` selects.
void run_sync(Tap& tap, const StreamCatalog& catalog, const Read& read, const Setup& setup,
              const Output& out);

}  // namespace weir::stitch
