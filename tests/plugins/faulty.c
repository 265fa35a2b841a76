/* The target `faulty`: the real DuckDB target, with a fault at one step of a dataset's transactions.
 *
 * WEIR_FAULT is "HOW STEP". Each prepare and write is a step, then the moment before the commit, then the one
 * after it. HOW is "error", "retry" (which fails each table's step once), "kill", or "crash" (which
 * comes as any transaction begins). With WEIR_NO_SCAN, it cannot read its tables back. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir/plugin.h>

static const WeirTargetApi* real;
static const void* (*real_extension)(const char* id);
static const char* how = "";
static long fault_step;
/* A dataset's transaction stays on one thread. */
static _Thread_local long step;
static _Thread_local int failed_last;

static WeirStatus next_step(WeirError* error) {
  if (++step != fault_step) return WEIR_OK;
  if (strncmp(how, "kill", 4) == 0) (void)raise(SIGKILL);
  const int retries = strncmp(how, "retry", 5) == 0;
  if (retries && failed_last) return WEIR_OK;
  failed_last = 1;
  (void)snprintf(error->message, sizeof error->message, "injected fault at step %ld", step);
  return retries ? WEIR_RETRY : WEIR_DATA;
}

static int is_record(const WeirTable* table) {
  return strcmp(table->name, "_weir_runs") == 0 || (step == 0 && strcmp(table->name, "_weir_rejects") == 0) ||
         (step == 0 && strcmp(table->name, "_weir_schema_changes") == 0);
}

static WeirStatus begin(void* target, WeirError* error) {
  if (strncmp(how, "crash", 5) == 0) (void)raise(SIGSEGV);
  step = 0;
  return real->begin(target, error);
}

static WeirStatus prepare(void* target, const WeirTable* table, const struct ArrowSchema* columns,
                          WeirError* error) {
  const WeirStatus status = is_record(table) ? WEIR_OK : next_step(error);
  return status != WEIR_OK ? status : real->prepare(target, table, columns, error);
}

static WeirStatus write_rows(void* target, const WeirTable* table, int32_t operation,
                             const struct ArrowSchema* columns, struct ArrowArray* batch, WeirError* error) {
  const WeirStatus status = is_record(table) ? WEIR_OK : next_step(error);
  return status != WEIR_OK ? status : real->write(target, table, operation, columns, batch, error);
}

static WeirStatus commit(void* target, const WeirScope* const* scopes, uint32_t count,
                         const WeirCountsVisitor* counts, WeirError* error) {
  if (count == 0) return real->commit(target, scopes, count, counts, error);
  WeirStatus status = next_step(error);
  if (status == WEIR_OK) status = real->commit(target, scopes, count, counts, error);
  if (status == WEIR_OK) status = next_step(error);
  if (status == WEIR_OK) failed_last = 0;
  return status;
}

static const void* all_but_scan(const char* id) {
  return strcmp(id, WEIR_SCAN) == 0 ? NULL : real_extension(id);
}

const WeirPlugin* weir_plugin_entry(uint32_t major, uint32_t minor) {
  static WeirTargetApi api;
  static WeirComponent component;
  static const WeirComponent* const components[] = {&component};
  static const WeirPlugin plugin = {sizeof(WeirPlugin), WEIR_ABI_MAJOR, WEIR_ABI_MINOR, 1,
                                    components,         "1.0.0"};

  const WeirPlugin* (*entry)(uint32_t, uint32_t) = NULL;
  *(void**)&entry = dlsym(dlopen(DUCKDB_PLUGIN, RTLD_NOW | RTLD_LOCAL), "weir_plugin_entry");
  const WeirPlugin* duckdb = entry(major, minor);
  for (uint32_t i = 0; i < duckdb->component_count; ++i) {
    if (duckdb->components[i]->kind == WEIR_TARGET) component = *duckdb->components[i];
  }
  real = component.api;
  if (real == NULL) return NULL;
  api = *real;
  api.begin = begin;
  api.prepare = prepare;
  api.write = write_rows;
  api.commit = commit;
  component.name = "faulty";
  component.api = &api;
  real_extension = component.extension;
  if (getenv("WEIR_NO_SCAN") != NULL) component.extension = all_but_scan;

  const char* fault = getenv("WEIR_FAULT");
  const char* space = fault != NULL ? strchr(fault, ' ') : NULL;
  if (space != NULL) {
    how = fault;
    fault_step = strtol(space, NULL, 10);
  }
  return &plugin;
}
