#include "core/report/verify_report.hpp"

#include "core/report/text_table.hpp"

namespace weir::core {
namespace {

std::string cell_text(const Json& value) {
  return value.is_null() ? "NULL" : shown(value.get<std::string>());
}

// Only the start of a long value is shown, so this leaves out most of what it has in common with the other.
std::string text_beside(const Json& value, const Json& other) {
  constexpr size_t most_common = 60;
  if (value.is_null() || other.is_null()) return cell_text(value);
  const auto& text = value.get_ref<const std::string&>();
  const auto common = static_cast<size_t>(
      std::ranges::mismatch(text, other.get_ref<const std::string&>()).in1 - text.begin());
  if (common <= most_common) return shown(text);
  return shown("..." + text.substr(cut_to(text, common - (most_common / 2)).size()));
}

std::string cells_text(const Json& cells) {
  return join(cells.items(), " ",
              [](const auto& cell) { return cell.key() + "=" + cell_text(cell.value()); });
}

std::string example_text(const Json& example) {
  const Json& source = example.at("source");
  const Json& target = example.at("target");
  const std::string start = example.value("difference", "") +
                            (example.at("key").empty() ? "" : " " + cells_text(example.at("key"))) + ": ";
  if (source.is_null() || target.is_null()) return start + cells_text(source.is_null() ? target : source);
  return start + join(source.items(), "; ", [&](const auto& cell) {
           const Json& stored = target.at(cell.key());
           return cell.key() + " is " + text_beside(stored, cell.value()) + ", and in the source " +
                  text_beside(cell.value(), stored);
         });
}

std::string findings_text(const Json& dataset) {
  const std::string name = dataset_label(dataset) + ": ";
  std::string text;
  if (dataset.contains("skipped"))
    text += one_line(name + "not compared, since " + dataset.value("skipped", "")) + "\n";
  for (const Json& example : dataset.value("examples", Json::array()))
    text += one_line(name + example_text(example)) + "\n";
  for (const Json& fault : dataset.value("history", Json::array())) {
    text += one_line(name + "history: " + fault.value("fault", "") +
                     "; keys: " + with_separators(fault.at("count")) + " (" +
                     join(fault.at("keys"), ", ", cells_text) + ")") +
            "\n";
  }
  return text;
}

}  // namespace

std::string verify_text(const Json& verified) {
  TextTable table(
      {"dataset", "status", ">source rows", ">target rows", ">missing", ">changed", ">extra", ">rejected"});
  for (const Json& dataset : verified.at("datasets")) {
    std::vector<std::string> cells{dataset_label(dataset), dataset.at("status")};
    for (const char* count : {"source_rows", "target_rows", "missing", "changed", "extra", "rejected"})
      cells.push_back(dataset.contains("missing") ? with_separators(dataset.at(count)) : "");
    table.add(std::move(cells));
  }
  return table.render() + join(verified.at("datasets"), "", findings_text) +
         one_line(verified.value("pipeline", "")) + ": " + verified.value("status", "") + "\n";
}

}  // namespace weir::core
