{
  "dfmVersion": "1.1",
  "fileInfo": {"recordCount": 3, "startWriteTimestamp": "2030-01-03T07:33:21", "endWriteTimestamp": "2030-01-03T07:33:21"},
  "formatInfo": {"format": "delimited", "options": {"fieldDelimiter": ",", "recordDelimiter": "\n", "nullValue": "", "quoteChar": "\"", "escapeChar": ""}},
  "dataInfo": {"sourceSchema": "sales", "sourceTable": "customers", "tableVersion": 1, "columns": [
    {"ordinal": 1, "name": "header__change_seq", "type": "STRING", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 0},
    {"ordinal": 2, "name": "header__change_oper", "type": "STRING", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 0},
    {"ordinal": 3, "name": "header__timestamp", "type": "DATETIME", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 0},
    {"ordinal": 4, "name": "id", "type": "INT4", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 1},
    {"ordinal": 5, "name": "name", "type": "STRING", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 0},
    {"ordinal": 6, "name": "city", "type": "STRING", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 0}]}
}
