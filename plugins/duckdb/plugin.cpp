#include "plugins/duckdb/source.hpp"
#include "plugins/duckdb/target.hpp"

WEIR_PLUGIN(WEIR_VERSION, weir::duckdb::DuckdbSource, weir::duckdb::DuckdbTarget)
