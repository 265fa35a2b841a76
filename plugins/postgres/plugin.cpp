#include "plugins/postgres/source.hpp"
#include "plugins/postgres/target.hpp"

WEIR_PLUGIN(WEIR_VERSION, weir::postgres::PostgresSource, weir::postgres::PostgresTarget)
