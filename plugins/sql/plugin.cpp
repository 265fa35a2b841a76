#include "plugins/sql/profile.hpp"
#include "plugins/sql/transform.hpp"

WEIR_PLUGIN(WEIR_VERSION, weir::sql::SqlTransform, weir::sql::Profile)
