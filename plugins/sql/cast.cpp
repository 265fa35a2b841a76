// The step `cast`.
#include "plugins/sql/step.hpp"

namespace weir::sql {

std::unique_ptr<Step> cast_step(Binding& binding, const std::string& name, Type type) {
  const Column from = column_for("", binding.schema, name);
  if (!can_convert(from.type, type)) {
    throw config_error("column " + shown(from.name) + " cannot be cast from " + type_name(from.type) +
                       " to " + type_name(type) + "; compute it with 'add'");
  }
  Column column = from;
  column.type = type;
  column.metadata.erase(WEIR_META_GUESSED);
  column.forget_native_type();
  return derive(binding, column, {column.name}, [from, type, times = binding.rounding](const Batch& inputs) {
    return converted(inputs[0], from, {from.name, type}, {times});
  });
}

}  // namespace weir::sql
