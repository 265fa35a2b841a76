// Reads a folder as a feed.
#pragma once

#include "plugins/files/format.hpp"

namespace weir::files {

// The format's columns, and for a folder `_weir_file`.
Schema columns_of(Format& format, const Entry& entry);
// Returns how many rows it had, the bad ones included.
int64_t read_file(Format& format, const File& file, Schema columns, bool in_folder, const Output& out);
// Reads those of its files that are due, and notes them in the ledger.
void read_folder(const Selection& wanted, const Entry& entry, Format& format, const Context& context,
                 const Output& out);

}  // namespace weir::files
