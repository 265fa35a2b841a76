// The end of a shared table's reload: removes what none of its datasets has given. See SharedReload.
#pragma once

#include "core/engine/groups.hpp"

namespace weir::core {

// Once a pass has read these, which write one table. A reload that cannot end fails the datasets whose deleted rows
// are still there, or calls for another pass.
void end_shared_reloads(const GroupContext& context, const std::vector<DatasetResult*>& results);

}  // namespace weir::core
