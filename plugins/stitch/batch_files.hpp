// The files that a BATCH message names.
#pragma once

#include "plugins/lib/formats/input.hpp"

namespace weir::stitch {

// As JSON Lines, whatever its format.
files::ByteReader batch_as_lines(files::File file, const Json& encoding, const Context& context);

}  // namespace weir::stitch
