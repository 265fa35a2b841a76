/* A library that is no plugin. */
int stranger(void) { return 1; }
