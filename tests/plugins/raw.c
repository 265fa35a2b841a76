/* A source written straight on plugin.h, which breaks the rule that WEIR_FLAW names. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <weir/plugin.h>

#ifndef NAME
#define NAME "raw"
#define NUMBER 0
#endif

static int has_flaw(const char* flaw) {
  const char* given = getenv("WEIR_FLAW");
  return given != NULL && strcmp(given, flaw) == 0;
}

/* Were two libraries to share their symbols, both would give one number. */
int64_t own_number(void) { return NUMBER; }

static int64_t depth_of_stack(int64_t depth) {
  volatile char frame[512] = {1};
  return depth < INT64_MAX ? depth_of_stack(depth + 1) + frame[0] : 0;
}

/* Many times over, since a pointer to the last may linger in a register. */
static void leak(void) {
  static void* volatile last;
  for (int i = 0; i < 100; ++i) last = malloc(4321);
  (void)last;
}

static void release_schema(struct ArrowSchema* released) { released->release = NULL; }
static void release_array(struct ArrowArray* released) { released->release = NULL; }
static struct ArrowSchema column = {.format = "l", .name = "n", .release = release_schema};
static struct ArrowSchema* columns[] = {&column};
static const struct ArrowSchema schema = {
    .format = "+s", .name = "", .n_children = 1, .children = columns, .release = release_schema};

/* As an older header would have had it: it ends before `member`, and what follows is not its own. */
#define END_BEFORE(type, value, member)                                                            \
  if (has_flaw("older structs")) {                                                                 \
    memset((char*)&(value) + offsetof(type, member), 0x5A, sizeof(type) - offsetof(type, member)); \
    (value).size = offsetof(type, member);                                                         \
  }

static WeirStatus list(void* source, const WeirDatasetVisitor* visitor, WeirError* error) {
  WeirDataset dataset = {.size = sizeof dataset, .name = "t", .columns = &schema};
  (void)source;
  END_BEFORE(WeirDataset, dataset, estimated_rows)
  return visitor->visit(visitor->self, &dataset, error);
}

static WeirStatus describe(void* source, const WeirSelection* wanted, const WeirDatasetVisitor* visitor,
                           WeirError* error) {
  (void)wanted;
  return list(source, visitor, error);
}

static WeirStatus read_rows(void* source, const WeirRead* read, const WeirSink* sink, WeirError* error) {
  static int64_t value;
  static const void* buffers[] = {NULL, &value};
  static struct ArrowArray child = {
      .length = 1, .n_buffers = 2, .buffers = buffers, .release = release_array};
  static struct ArrowArray* children[] = {&child};
  struct ArrowArray batch = {.length = 1,
                             .n_buffers = 1,
                             .n_children = 1,
                             .buffers = buffers,
                             .children = children,
                             .release = release_array};
  WeirEvent announcement = {.size = sizeof announcement, .kind = WEIR_EVENT_SCHEMA, .schema = &schema};
  WeirEvent rows = {.size = sizeof rows, .kind = WEIR_EVENT_ROWS, .batch = &batch};
  (void)source;
  (void)read;
  value = own_number();
  END_BEFORE(WeirEvent, announcement, batch)
  END_BEFORE(WeirEvent, rows, snapshot)
  if (has_flaw("crashes")) (void)raise(SIGSEGV);
  if (has_flaw("aborts")) abort();
  if (has_flaw("leaks")) leak();
  if (has_flaw("exits")) exit(0);
  if (has_flaw("overflows its stack")) value = depth_of_stack(0);
  if (has_flaw("wrong length")) batch.length = 2;
  if (has_flaw("other type")) column.format = "u";
  if (has_flaw("unknown format")) column.format = "+l";
  if (has_flaw("unknown event")) rows.kind = 99;
  const WeirStatus status = has_flaw("no schema") ? WEIR_OK : sink->emit(sink->self, &announcement, error);
  return status != WEIR_OK && !has_flaw("ignores its sink") ? status : sink->emit(sink->self, &rows, error);
}

static WeirStatus open_source(const WeirOpen* request, void** source, WeirError* error) {
  (void)error;
  *source = NULL;
  return has_flaw("exact size") && request->size != sizeof *request ? WEIR_BUG : WEIR_OK;
}

static void close_source(void* source) { (void)source; }
static const void* any_extension(const char* id) {
  static const WeirCleanup table = {.size = sizeof table};
  (void)id;
  return &table;
}

const WeirPlugin* weir_plugin_entry(uint32_t major, uint32_t minor) {
  static WeirSourceApi api = {.size = sizeof api, .list = list, .describe = describe, .read = read_rows};
  static WeirComponent component = {.size = sizeof component,
                                    .kind = WEIR_SOURCE,
                                    .name = NAME,
                                    .summary = "One number",
                                    .api = &api,
                                    .open = open_source,
                                    .close = close_source};
  static const WeirComponent* const components[] = {&component};
  static WeirPlugin plugin = {sizeof plugin, WEIR_ABI_MAJOR, WEIR_ABI_MINOR, 1, components, "1.0.0"};
  (void)major;
  if (has_flaw("crashes when loaded")) (void)raise(SIGSEGV);
  END_BEFORE(WeirSourceApi, api, committed)
  END_BEFORE(WeirComponent, component, extension)
  END_BEFORE(WeirPlugin, plugin, version)
  if (has_flaw("no read")) api.read = NULL;
  if (has_flaw("any extension")) component.extension = any_extension;
  return has_flaw("only its own minor") && minor != WEIR_ABI_MINOR ? NULL : &plugin;
}
