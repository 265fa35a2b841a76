{
  "dfmVersion": "1.1",
  "fileInfo": {"recordCount": 3, "startWriteTimestamp": "2030-01-01T00:00:01", "endWriteTimestamp": "2030-01-01T00:00:01"},
  "formatInfo": {"format": "delimited", "options": {"fieldDelimiter": ",", "recordDelimiter": "\n", "nullValue": "", "quoteChar": "\"", "escapeChar": ""}},
  "dataInfo": {"sourceSchema": "sales", "sourceTable": "customers", "tableVersion": 1, "columns": [
    {"ordinal": 1, "name": "id", "type": "INT4", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 1},
    {"ordinal": 2, "name": "name", "type": "STRING", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 0},
    {"ordinal": 3, "name": "city", "type": "STRING", "length": 0, "precision": 0, "scale": 0, "primaryKeyPos": 0}]}
}
