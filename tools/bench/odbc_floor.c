/* The least that reading through ODBC can cost: fetches a query in blocks, in native types, and discards the
 * rows. Usage: odbc_floor CONNECTION QUERY. It prints the number of rows. */
#include <sql.h>
#include <sqlext.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK_ROWS 10000

static void check(SQLRETURN result, const char* what) {
  if (SQL_SUCCEEDED(result)) return;
  (void)fprintf(stderr, "%s failed\n", what);
  exit(1);
}

/* The buffers last until the program ends. */
static void bind_column(SQLHANDLE statement, SQLUSMALLINT number) {
  static void* buffers[2048];
  SQLSMALLINT type = 0;
  SQLULEN size = 0;
  check(SQLDescribeCol(statement, number, NULL, 0, NULL, &type, &size, NULL, NULL), "describing");
  SQLSMALLINT c_type = SQL_C_DEFAULT;
  size_t width = sizeof(SQL_TIMESTAMP_STRUCT);
  if (type == SQL_BIGINT) {
    c_type = SQL_C_SBIGINT;
  } else if (type != SQL_INTEGER && type != SQL_TYPE_DATE && type != SQL_TYPE_TIMESTAMP) {
    c_type = SQL_C_CHAR;
    width = size + 8;
  }
  void** own = &buffers[(size_t)number * 2];
  own[0] = calloc(BLOCK_ROWS, width);
  own[1] = calloc(BLOCK_ROWS, sizeof(SQLLEN));
  check(SQLBindCol(statement, number, c_type, own[0], (SQLLEN)width, own[1]), "binding");
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  SQLHANDLE environment = NULL;
  SQLHANDLE connection = NULL;
  SQLHANDLE statement = NULL;
  check(SQLAllocHandle(SQL_HANDLE_ENV, NULL, &environment), "starting");
  check(SQLSetEnvAttr(environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0), "starting");
  check(SQLAllocHandle(SQL_HANDLE_DBC, environment, &connection), "starting");
  check(
      SQLDriverConnect(connection, NULL, (SQLCHAR*)arguments[1], SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT),
      "connecting");
  check(SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement), "starting");

  SQLULEN fetched = 0;
  check(SQLSetStmtAttr(statement, SQL_ATTR_ROW_ARRAY_SIZE, (SQLPOINTER)BLOCK_ROWS, 0),
        "setting the block size");
  check(SQLSetStmtAttr(statement, SQL_ATTR_ROWS_FETCHED_PTR, &fetched, 0), "setting the block size");
  check(SQLExecDirect(statement, (SQLCHAR*)arguments[2], SQL_NTS), "the query");
  SQLSMALLINT columns = 0;
  check(SQLNumResultCols(statement, &columns), "describing");
  if (columns > 1000) return 2;
  for (SQLSMALLINT number = 1; number <= columns; ++number) bind_column(statement, (SQLUSMALLINT)number);

  unsigned long rows = 0;
  for (SQLRETURN result = SQLFetch(statement); result != SQL_NO_DATA; result = SQLFetch(statement)) {
    check(result, "fetching");
    rows += fetched;
  }
  return printf("%lu\n", rows) < 0;
}
