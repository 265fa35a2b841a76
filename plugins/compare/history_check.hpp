// Checks a history table against its own rules, and against the main table.
#pragma once

#include <weir/json.hpp>

#include "plugins/lib/scratch/duck.hpp"

namespace weir::compare {

// A list with an entry for each rule that is broken: "fault", a "count" of keys, and "keys" as examples.
// `compared` has the key, and the columns in which an open version must equal its row.
Json check_history(const Context& context, duck::Scratch& scratch, const std::string& source,
                   const Schema& compared, size_t most_examples);

}  // namespace weir::compare
