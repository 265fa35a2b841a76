/* A source in plain C, with nothing but plugin.h: one table of the numbers from 10 down to 1. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir/plugin.h>

enum { row_count = 10 };
static const char dataset_name[] = "numbers";

static WeirStatus fail(WeirError* error, WeirStatus status, const char* message) {
  (void)snprintf(error->message, sizeof error->message, "%s", message);
  return status;
}

/* A schema is only ever borrowed, so it can be static. */
static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }
static struct ArrowSchema column = {.format = "l", .name = "n", .release = release_schema};
static struct ArrowSchema* columns[] = {&column};
static const struct ArrowSchema schema = {
    .format = "+s", .name = "", .n_children = 1, .children = columns, .release = release_schema};

/* A batch must outlive the read. Its taker may move a column out, so each array owns its own memory. */
typedef struct {
  const void* buffers[2];
  int64_t values[row_count];
} Numbers;

typedef struct {
  const void* buffers[1];
  struct ArrowArray child;
  struct ArrowArray* children[1];
} Table;

static void release_array(struct ArrowArray* array) {
  for (int64_t i = 0; i < array->n_children; ++i) {
    if (array->children[i]->release != NULL) array->children[i]->release(array->children[i]);
  }
  free(array->private_data);
  array->release = NULL;
}

static int make_batch(struct ArrowArray* batch) {
  Numbers* numbers = calloc(1, sizeof *numbers);
  Table* table = calloc(1, sizeof *table);
  if (numbers == NULL || table == NULL) {
    free(numbers);
    free(table);
    return 0;
  }
  for (int row = 0; row < row_count; ++row) numbers->values[row] = row_count - row;
  numbers->buffers[1] = numbers->values;
  table->child = (struct ArrowArray){.length = row_count,
                                     .n_buffers = 2,
                                     .buffers = numbers->buffers,
                                     .release = release_array,
                                     .private_data = numbers};
  table->children[0] = &table->child;
  *batch = (struct ArrowArray){.length = row_count,
                               .n_buffers = 1,
                               .n_children = 1,
                               .buffers = table->buffers,
                               .children = table->children,
                               .release = release_array,
                               .private_data = table};
  return 1;
}

static WeirStatus list(void* source, const WeirDatasetVisitor* visitor, WeirError* error) {
  const WeirDataset dataset = {.size = sizeof dataset, .name = dataset_name, .columns = &schema};
  (void)source;
  return visitor->visit(visitor->self, &dataset, error);
}

static WeirStatus describe(void* source, const WeirSelection* wanted, const WeirDatasetVisitor* visitor,
                           WeirError* error) {
  if (strcmp(wanted->name, dataset_name) != 0) return fail(error, WEIR_CONFIG, "there is no such dataset");
  return list(source, visitor, error);
}

static WeirStatus read_rows(void* source, const WeirRead* read, const WeirSink* sink, WeirError* error) {
  struct ArrowArray batch;
  const WeirEvent announcement = {.size = sizeof announcement, .kind = WEIR_EVENT_SCHEMA, .schema = &schema};
  const WeirEvent rows = {.size = sizeof rows, .kind = WEIR_EVENT_ROWS, .batch = &batch};
  (void)source;
  (void)read;
  WeirStatus status = sink->emit(sink->self, &announcement, error);
  if (status != WEIR_OK) return status;
  if (!make_batch(&batch)) return fail(error, WEIR_RETRY, "out of memory");
  status = sink->emit(sink->self, &rows, error);
  if (batch.release != NULL) batch.release(&batch);
  return status;
}

/* A real source connects here, with the JSON in request->options, and returns its connection. */
static WeirStatus open_source(const WeirOpen* request, void** source, WeirError* error) {
  (void)request;
  (void)error;
  *source = NULL;
  return WEIR_OK;
}

static void close_source(void* source) { free(source); }

const WeirPlugin* weir_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  static const WeirSourceApi api = {
      .size = sizeof api, .list = list, .describe = describe, .read = read_rows};
  static const WeirComponent component = {.size = sizeof component,
                                          .kind = WEIR_SOURCE,
                                          .name = "countdown",
                                          .summary = "The numbers from 10 down to 1",
                                          .api = &api,
                                          .open = open_source,
                                          .close = close_source};
  static const WeirComponent* const components[] = {&component};
  static const WeirPlugin plugin = {sizeof plugin, WEIR_ABI_MAJOR, WEIR_ABI_MINOR, 1, components, "1.0.0"};
  (void)host_major;
  (void)host_minor;
  return &plugin;
}
