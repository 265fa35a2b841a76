/* Built on the header beside it, as a third party's plugin of that time was. Neither file ever changes.
 * The source yields the next two numbers in each run, and the transform passes every event on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weir/plugin.h"

/* A batch and its one column share a block, which the last of them to be released frees. */
typedef struct {
  _Atomic int users;
  int64_t ticks[2];
  const void* buffers[2];
  struct ArrowArray column;
  struct ArrowArray* columns;
} Block;

static void release_block(struct ArrowArray* array) {
  Block* block = array->private_data;
  const int holds_column = array->n_children == 1 && block->column.release != NULL;
  array->release = NULL;
  if ((block->users -= 1 + holds_column) == 0) free(block);
}

static void forget(struct ArrowSchema* borrowed) { borrowed->release = NULL; }
static struct ArrowSchema tick = {"l", "tick", .release = forget};
static struct ArrowSchema* fields = &tick;
static const struct ArrowSchema shape = {"+s", "", .n_children = 1, .children = &fields, .release = forget};

static WeirStatus show(void* self, const WeirDatasetVisitor* to, WeirError* error) {
  (void)self;
  return to->visit(to->self,
                   &(WeirDataset){sizeof(WeirDataset), WEIR_DATASET_FEED, .name = "ticks", .columns = &shape},
                   error);
}

static WeirStatus show_one(void* self, const WeirSelection* which, const WeirDatasetVisitor* to,
                           WeirError* error) {
  (void)which;
  return show(self, to, error);
}

static WeirStatus yield(void* self, const WeirRead* read, const WeirSink* sink, WeirError* error) {
  const char* stored = read->datasets[0]->checkpoint;
  const long last = stored == NULL ? 0 : strtol(strchr(stored, ':') + 1, NULL, 10);
  char checkpoint[40];
  (void)self;
  (void)snprintf(checkpoint, sizeof checkpoint, "{\"last\":%ld}", last + 2);
  Block* block = malloc(sizeof *block);
  if (block == NULL) return WEIR_RETRY;
  *block = (Block){2, {last + 1, last + 2}, {NULL, block->ticks}, .columns = &block->column};
  block->column = (struct ArrowArray){2, .n_buffers = 2, .buffers = block->buffers, .release = release_block,
                                      .private_data = block};
  struct ArrowArray batch = block->column;
  batch.n_buffers = batch.n_children = 1;
  batch.children = &block->columns;

  const WeirEvent events[] = {{sizeof(WeirEvent), WEIR_EVENT_SCHEMA, .schema = &shape},
                              {sizeof(WeirEvent), WEIR_EVENT_ROWS, .batch = &batch},
                              {sizeof(WeirEvent), WEIR_EVENT_CHECKPOINT, .checkpoint = checkpoint}};
  WeirStatus status = WEIR_OK;
  for (int i = 0; i < 3 && status == WEIR_OK; ++i) status = sink->emit(sink->self, &events[i], error);
  if (batch.release != NULL) batch.release(&batch);
  return status;
}

static WeirStatus relay(void* self, const WeirEvent* event, const WeirSink* sink, WeirError* error) {
  (void)self;
  return sink->emit(sink->self, event, error);
}

static WeirStatus greet(const WeirOpen* request, void** self, WeirError* error) {
  (void)error;
  const WeirResources* granted = request->host->extension(request->host->self, WEIR_RESOURCES);
  if (granted->threads(request->host->self) > 0)
    request->host->log(request->host->self, WEIR_LOG_WARNING, "greetings from ABI 1.0");
  *self = NULL;
  return WEIR_OK;
}

const WeirPlugin* weir_plugin_entry(uint32_t major, uint32_t minor) {
  static const WeirSourceApi reads = {sizeof reads, show, show_one, yield};
  static const WeirStageApi passes = {sizeof passes, relay};
  static const WeirComponent source = {sizeof source, WEIR_SOURCE,   "ticks",      "Counts up",
                                       .api = &reads, .open = greet, .close = free};
  static const WeirComponent stage = {sizeof stage,   WEIR_TRANSFORM, "relay",      "Changes nothing",
                                      .api = &passes, .open = greet,  .close = free};
  static const WeirComponent* const both[] = {&source, &stage};
  static const WeirPlugin plugin = {sizeof plugin, WEIR_ABI_MAJOR, WEIR_ABI_MINOR, 2, both, "1"};
  (void)major;
  (void)minor;
  return &plugin;
}
