// Opens one plugin library, and checks what it declares.
#pragma once

#include "core/loader/registry.hpp"

namespace weir::core {

using PluginEntry = decltype(&weir_plugin_entry);

PluginEntry open_library(const std::filesystem::path& file);
std::list<Component> load_library(const std::filesystem::path& file);
// `file` is where they come from, for messages.
std::list<Component> components_of(const WeirPlugin* given, const std::filesystem::path& file);
std::filesystem::path program_folder();

}  // namespace weir::core
