// Replicate's type names, and the SQL names that a header line may have instead.
#pragma once

#include <weir/schema.hpp>

namespace weir::replicate {

// Such as "INT4" or "DECIMAL(38,0)".
std::optional<Type> find_replicate_type(std::string_view spelling);

}  // namespace weir::replicate
