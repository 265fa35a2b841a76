/* The real `apply`, told that it shares its memory with very many datasets. So it treats a few rows as it
 * would millions: it merges them in several passes, and scans the target without a list of keys. Nor is it
 * offered work in the target. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <weir/plugin.h>

static const WeirComponent* real;
static const void* (*real_extension)(void* self, const char* id);
static WeirResources resources;
static WeirTables tables;
static pthread_mutex_t first_open = PTHREAD_MUTEX_INITIALIZER;

static int32_t very_many(void* self) { return (int32_t)(resources.memory_bytes(self) / 2000); }

static const void* extension(void* self, const char* id) {
  if (strcmp(id, WEIR_TABLES) == 0) return &tables;
  return strcmp(id, WEIR_RESOURCES) == 0 ? &resources : real_extension(self, id);
}

static WeirStatus open_stage(const WeirOpen* request, void** object, WeirError* error) {
  WeirHost* host = (WeirHost*)request->host;
  pthread_mutex_lock(&first_open);
  if (real_extension == NULL) {
    real_extension = host->extension;
    resources = *(const WeirResources*)real_extension(host->self, WEIR_RESOURCES);
    resources.parallel_datasets = very_many;
    tables = *(const WeirTables*)real_extension(host->self, WEIR_TABLES);
    tables.size = offsetof(WeirTables, can_work);
  }
  pthread_mutex_unlock(&first_open);
  host->extension = extension;
  return real->open(request, object, error);
}

const WeirPlugin* weir_plugin_entry(uint32_t major, uint32_t minor) {
  static WeirComponent component;
  static const WeirComponent* const components[] = {&component};
  static const WeirPlugin plugin = {sizeof(WeirPlugin), WEIR_ABI_MAJOR, WEIR_ABI_MINOR, 1,
                                    components,         "1.0.0"};

  const WeirPlugin* (*entry)(uint32_t, uint32_t) = NULL;
  *(void**)&entry = dlsym(dlopen(APPLY_PLUGIN, RTLD_NOW | RTLD_LOCAL), "weir_plugin_entry");
  real = entry(major, minor)->components[0];
  component = *real;
  component.open = open_stage;
  return &plugin;
}
