/* A plugin for the next major version of the ABI. */
#include <weir/plugin.h>

const WeirPlugin* weir_plugin_entry(uint32_t major, uint32_t minor) {
  static const WeirPlugin plugin = {sizeof(WeirPlugin), WEIR_ABI_MAJOR + 1, 3, 0, NULL, "1.0.0"};
  (void)major;
  (void)minor;
  return &plugin;
}
