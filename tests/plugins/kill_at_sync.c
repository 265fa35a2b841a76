/* For LD_PRELOAD. Every durable step of a local commit ends in a sync, so this kills the process at the step
 * that WEIR_KILL_AT_SYNC numbers. A kill loses nothing that was written, so the syncs themselves are left
 * out. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static int step(void) {
  static atomic_long steps;
  const char* wanted = getenv("WEIR_KILL_AT_SYNC");
  if (wanted != NULL && ++steps == strtol(wanted, NULL, 10)) (void)raise(SIGKILL);
  return 0;
}

int fsync(int file) { return file < 0 ? -1 : step(); }
int fdatasync(int file) { return file < 0 ? -1 : step(); }
