a new column is added, and its old rows are backfilled:
  steps:
    - manifest: {defaults: &incremental {detect: {plugin: watermark, column: id}}}
      source: CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)
    - source: ALTER TABLE t ADD tier INT DEFAULT 3; INSERT INTO t (id) VALUES (3)
      warning: column 'tier' was added
      tables:
        t: "id | tier\n1 | 3\n2 | 3\n3 | 3"
        _weir_schema_changes: "dataset | column_name | change | detail\nmain.t | tier | added | integer"
    - {unchanged: true}

changes of schema travel with the rows:
  steps:
    - manifest: {datasets: {merged: {history: true}, appended: {write: append}}}
      feed:
        merged: &first [{schema: {id: integer}, key: [id]}, {rows: [[1]]}]
        appended: *first
    - feed:
        merged: &later
          - {schema: {id: integer, p: integer}, key: [id]}
          - rows: [[2, 7]]
          - {schema: {id: bigint, p: "decimal(12,1)", q: integer}, key: [id]}
          - rows: [[5000000000, 0.5, 1]]
        appended: *later
      tables:
        merged: &all "id | p | q\n1 | NULL | NULL\n2 | 7.0 | NULL\n5000000000 | 0.5 | 1"
        merged__history: *all
        appended: *all
  except: [tiny, merge-on-read]

a dropped column stays, is NULL in new rows, and makes no version:
  steps:
    - manifest: {defaults: {history: true}}
      source: CREATE TABLE t (id INT PRIMARY KEY, v TEXT, fax TEXT); INSERT INTO t VALUES (1, 'a', '555'), (2, 'a', '556')
      command: run --now 2030-01-01
    - {source: UPDATE t SET fax = '557' WHERE id = 2, command: run --now 2030-01-02}
    - source: ALTER TABLE t DROP fax; INSERT INTO t VALUES (3, 'a'); UPDATE t SET v = 'b' WHERE id = 2
      command: run --now 2030-01-03
      warning: column 'fax' was dropped
      counts: {read: 3, inserted: 1, updated: 1}
      tables:
        t: "id | fax\n1 | 555\n2 | NULL\n3 | NULL"
        t__history: |
          id | v | fax  | _weir_from | _weir_to
          1  | a | 555  | 2030-01-01 | NULL
          2  | a | 556  | 2030-01-01 | 2030-01-02
          2  | a | 557  | 2030-01-02 | 2030-01-03
          2  | b | NULL | 2030-01-03 | NULL
          3  | a | NULL | 2030-01-03 | NULL
    - {unchanged: true}

a rename takes the manifest's word, and is never guessed:
  steps:
    - manifest: {defaults: {history: true, store_changes: true}}
      source: CREATE TABLE t (id INT PRIMARY KEY, tel TEXT, a INT); INSERT INTO t VALUES (1, '555', NULL)
    - manifest: {defaults: {history: true, store_changes: true, renamed: {tel: phone}}}
      source: ALTER TABLE t RENAME tel TO phone; ALTER TABLE t RENAME a TO b
      counts: {read: 1}
      columns: {t: [id, phone, a, b]}
      tables:
        t__history: &phone "id | phone\n1 | 555"
        t__ct: *phone
        _weir_schema_changes: "column_name | change\nphone | renamed\nb | added\na | dropped"
    - {unchanged: true}
    - manifest: {defaults: {history: true, store_changes: true, renamed: {a: b}}}
      warning: "t: 'a' is not renamed, since the table has 'b' already"
      unchanged: true

a wider type is taken, and makes no version:
  steps:
    - manifest: {defaults: {history: true}}
      source: CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 1)
      error: needs a key
    - manifest: {defaults: {history: true, key: id}}
    - source: ALTER TABLE t ALTER id TYPE BIGINT; ALTER TABLE t ALTER n TYPE BIGINT; INSERT INTO t VALUES (5000000000, 5000000000)
      counts: {read: 2, inserted: 1}
      tables: {t__history: "id | n\n1 | 1\n5000000000 | 5000000000"}

a lossy change stops an append until a reload:
  except: [tiny, merge-on-read]
  steps:
    - manifest: {defaults: {<<: *incremental, write: append}}
      source: CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(8,3)); INSERT INTO t VALUES (1, 1.125)
    - source: ALTER TABLE t ALTER price TYPE INT; INSERT INTO t VALUES (2, 2)
      error: &lossy main.t. column 'price' changed from decimal\(8,3\) to integer, which is lossy
      unchanged: true
    - {command: plan, status: 2, error: *lossy}
    - {command: run --reload, tables: {t: "id | price\n1 | 1\n2 | 2"}}

on_schema_change fail stops at any change:
  steps:
    - manifest: {defaults: {<<: *incremental, on_schema_change: fail}}
      source: CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)
    - {source: ALTER TABLE t ADD v INT, error: column 'v' was added, unchanged: true}
    - {command: run --reload, columns: {t: [id, v]}}

appended rows are not doubled when their columns change:
  steps:
    - manifest: {defaults: {<<: *incremental, write: append}}
      source: CREATE TABLE t (id INT, a INT, b INT); INSERT INTO t VALUES (1, 1, 1), (1, 1, 1)
    - {source: ALTER TABLE t ADD c INT DEFAULT 3, counts: {read: 2}}
    - {source: ALTER TABLE t DROP b, counts: {read: 2}}
    - {source: "ALTER TABLE t ALTER a TYPE BIGINT; INSERT INTO t VALUES (1, 1, 3)", counts: {read: 3, inserted: 1}}
    - {unchanged: true}

a column that is added and renamed within one commit is one column:
  steps:
    - manifest: {defaults: {write: append, renamed: {tel: phone}}}
      feed: {t: [{schema: {id: integer}}, {rows: [[1]]}]}
    - feed:
        t:
          - {schema: {id: integer, tel: text}}
          - {rows: [[2, "555"]]}
          - {schema: {id: integer, phone: text}}
          - {rows: [[3, "556"]]}
      columns: {t: [id, phone]}
      tables: {t: "id | phone\n1 | NULL\n2 | 555\n3 | 556"}

a column that is renamed twice within one commit keeps its values:
  steps:
    - manifest: {defaults: {write: append, renamed: {tel: phone, phone: mobile}}}
      feed: {t: [{schema: {id: integer, tel: text}}, {rows: [[1, "555"]]}]}
    - feed:
        t:
          - {schema: {id: integer, phone: text}}
          - {rows: [[2, "556"]]}
          - {schema: {id: integer, mobile: text}}
          - {rows: [[3, "557"]]}
      columns: {t: [id, mobile]}
      tables: {t: "id | mobile\n1 | 555\n2 | 556\n3 | 557"}
