// The records of one data file, checked against its description.
#pragma once

#include "plugins/replicate/description.hpp"

namespace weir::replicate {

// The cells are in the order of the description's columns, with the null marker replaced. A file that is at
// odds with its description throws, at the latest after its last record.
void read_records(const Delivery& delivery, const Description& description, const Settings& settings,
                  const std::function<void(const files::Record&)>& visit);

}  // namespace weir::replicate
