the highest sequence wins within a commit, wherever batches are cut:
  steps:
    - manifest: {defaults: {history: true}}
      feed:
        one: [&changes {schema: {id: integer, v: text, _weir_op: text, _weir_seq: text, _weir_time: date}, key: [id]},
              {rows: [&new [5, new, U, "2", 2030-01-02], &old [5, old, U, "1", 2030-01-01]]}]
        two: [*changes, {rows: [*new]}, {rows: [*old]}]
      tables:
        one: &current |
          id | v
          5  | new
        two: *current
        one__history: &both |
          v   | _weir_from | _weir_to
          old | 2030-01-01 | 2030-01-02
          new | 2030-01-02 | NULL
        two__history: *both

an old update after a delete does not bring the row back:
  steps:
    - feed: {t: [*changes, {rows: [*old, [5, null, D, "3", 2030-01-03]]}]}
    - {feed: {t: [{rows: [*new]}]}, counts: {read: 1}, tables: {t: id}}

a NULL in a key is a bad row:
  steps:
    - manifest: {defaults: {key: [a, b], detect: compare}}
      source: CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES (1, NULL), (1, 2)
      error: "test: main.t: key a='1' b=NULL, column 'b': a key cannot be NULL"
    - manifest: {defaults: {key: [a, b], detect: compare, on_bad_row: reject}}
      counts: {read: 2, inserted: 1, rejected: 1}
      tables:
        _weir_rejects: |
          pipeline | dataset | reason               | record
          test     | main.t  | a key cannot be NULL | {"a":"1","b":null}
    - counts: {read: 2, rejected: 1}
    - tables:
        t: |
          a | b
          1 | 2

an unchanged value survives, through two changes of key too, and NULL still overwrites:
  steps:
    - manifest: {defaults: {history: true}}
      feed:
        t:
          - {schema: {id: integer, n: integer, doc: text, _weir_old_id: integer, _weir_unchanged_doc: boolean}, key: [id], ordered: true}
          - rows: [[1, 1, long, null, false]]
      command: run --now 2030-01-01
    - feed: {t: [{rows: [[1, 2, null, null, true], [2, 3, null, 1, true], [3, 4, null, 2, true]]}]}
      command: run --now 2030-01-02
      counts: {read: 3, inserted: 1, deleted: 1}
    - feed: {t: [{rows: [[3, 4, null, null, false]]}]}
      command: run --now 2030-01-03
      tables:
        t__history: |
          id | n | doc  | _weir_from | _weir_to
          1  | 1 | long | 2030-01-01 | 2030-01-02
          3  | 4 | long | 2030-01-02 | 2030-01-03
          3  | 4 | NULL | 2030-01-03 | NULL
    - feed: {t: [{rows: [[9, 1, null, null, true]]}]}
      error: "key id='9', column 'doc': its value is marked unchanged, but there is no earlier row"
      unchanged: true

a truncate closes every version, and the rows after it stay:
  steps:
    - manifest: {defaults: {history: true}}
      feed: {t: [{schema: {id: integer}, key: [id]}, {rows: [[1], [2]]}]}
      command: run --now 2030-01-01
    - feed: {t: [{rows: [[4]]}, begin, end, {rows: [[3]]}]}
      command: run --now 2030-01-02
      tables:
        t__history: |
          id | _weir_to
          1  | 2030-01-02
          2  | 2030-01-02
          3  | NULL

compare finds inserts, updates and deletes, and then nothing:
  except: [odbc-mariadb, odbc-sqlite]  # They have no NaN.
  steps:
    - manifest: {defaults: {detect: {plugin: compare, ignore: seen}}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, v TEXT, x DOUBLE, seen INT);
        INSERT INTO t VALUES (1, NULL, 'nan', 0), (2, '', 0, 0), (3, 'c', 0, 0), (4, 'd', 0, 0)
    - source: |
        UPDATE t SET v = NULL WHERE id = 2; UPDATE t SET seen = 1; DELETE FROM t WHERE id = 4;
        UPDATE t SET x = 5e-324 WHERE id = 3; INSERT INTO t VALUES (5, 'e', 0, 1)
      counts: {read: 4, inserted: 1, updated: 2, deleted: 1}
      tables:
        t: |
          id | v    | seen
          1  | NULL | 0
          2  | NULL | 1
          3  | c    | 1
          5  | e    | 1
    - {unchanged: true, counts: {read: 4}}

without a key, compare is a reload:
  except: [tiny, merge-on-read]
  steps:
    - {manifest: {defaults: {detect: compare}}, source: "CREATE TABLE t AS VALUES (1), (1)"}
    - counts: {read: 2, inserted: 2, deleted: 2}

a snapshot does not remove a row that it rejected, and none if that row's key is unknown:
  steps:
    - manifest:
        source: {plugin: files, url: t.csv, types: {id: integer, n: integer}}
        defaults: {key: id, detect: compare, on_bad_row: reject}
      files: {t.csv: "id,n\n1,1\n2,2\n3,3\n4,4\n"}
    - {files: {t.csv: "id,n\n1,one\n2,2\n3,3\n"}, counts: {read: 3, deleted: 1, rejected: 1}}
    - files: {t.csv: "id,n\n1,1,1\n2,2\n"}
      warning: key is unknown, so the snapshot removes nothing
      tables: {t: "id\n1\n2\n3"}

max_deletes stops a merge until it is forced:
  steps:
    - manifest: {defaults: {detect: compare, max_deletes: 25%}}
      source: &four CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t FROM range(4)
    - {source: DELETE FROM t WHERE id = 0, counts: {read: 3, deleted: 1}}
    - {source: DELETE FROM t WHERE id = 1, error: would remove 1 of 3 rows, unchanged: true}
    - {command: run --force, counts: {read: 2, deleted: 1}}

max_deletes stops a replace, by keys or else by the number of rows:
  except: [tiny, merge-on-read]
  steps:
    - {manifest: {defaults: {max_deletes: 1}}, source: *four}
    - {source: UPDATE t SET id = id + 10 WHERE id < 2, error: would remove 2 of 4 rows, unchanged: true}
    - {manifest: {defaults: {max_deletes: 1, key: []}}, counts: {read: 4, inserted: 4, deleted: 4}}
    - {source: DELETE FROM t, error: would remove 4 of 4 rows, unchanged: true}

ignored deletes leave the rows:
  steps:
    - {manifest: {defaults: {deletes: ignore}}, source: *four}
    - {source: DELETE FROM t WHERE id > 0, counts: {read: 1}, tables: {t: "id\n0\n1\n2\n3"}}

two datasets fill one table, and a NULL leaves the other's value:
  steps:
    - manifest:
        defaults: {table: people, key: id, on_null: keep}
        datasets: {b: {priority: high}, a: {}}
      source: |
        CREATE TABLE a AS FROM (VALUES (1, 'Ann', NULL), (2, 'Bob', '10115')) v(id, name, zip);
        CREATE TABLE b AS FROM (VALUES (1, 'A.', '0150', 'gold'), (3, 'Cy', NULL, NULL)) v(id, name, zip, tier)
      tables: &people
        people: |
          id | name | zip   | tier
          1  | Ann  | 0150  | gold
          2  | Bob  | 10115 | NULL
          3  | Cy   | NULL  | NULL
    - {source: DELETE FROM b WHERE id = 3, tables: *people}
    - command: run --reload --dataset a
      tables: {people: "id | zip\n1 | 0150\n2 | 10115"}

a reload of a shared table makes its other datasets read again, though they fail that time:
  steps:
    - manifest: {defaults: {table: both, detect: {plugin: watermark, column: id}}}
      source: |
        CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1), (2);
        CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO b VALUES (3), (4)
    - {source: ALTER TABLE b RENAME TO _weir_away, command: run --reload, error: gone from the source}
    - {source: ALTER TABLE _weir_away RENAME TO b, tables: {both: "id\n1\n2\n3\n4"}}

an appended feed has its headers, and write none keeps only the changes:
  steps:
    - manifest: {datasets: {log: {write: append}, only: {write: none, store_changes: true}}}
      feed: {log: &events [*changes, {rows: [*old, [5, null, D, "3", 2030-01-03]]}], only: *events}
      tables: &logs
        log: &log |
          header__change_seq | header__change_oper | header__timestamp | id | v
          1                  | U                   | 2030-01-01        | 5  | old
          3                  | D                   | 2030-01-03        | 5  | NULL
        only__ct: *log
    - {command: run --reload --dataset only, tables: *logs}

each run that brings rows is a load, or joins the newest:
  except: [tiny, merge-on-read]
  steps:
    - manifest: {defaults: {loads: new, detect: &by_id {plugin: watermark, column: id}}}
      source: CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)
    - {unchanged: true}
    - {source: INSERT INTO t VALUES (3), tables: {t: "id | _weir_load\n1 | 1\n2 | 1\n3 | 2", t__latest: "id\n3"}}
    - manifest: {defaults: {loads: append, detect: *by_id}}
      source: ALTER TABLE t ADD v INT; INSERT INTO t VALUES (4, 4)
      tables: {t__latest: "id | v\n3 | NULL\n4 | 4"}

a reload keeps the values that a NULL left in place, unless it is forced:
  steps:
    - manifest: {defaults: {on_null: keep}}
      source: CREATE TABLE t (id INT PRIMARY KEY, a TEXT, b TEXT); INSERT INTO t VALUES (1, 'x', 'x'), (2, 'x', 'x')
    - {source: "UPDATE t SET a = NULL", tables: {t: "id | a\n1 | x\n2 | x"}}
    - source: UPDATE t SET b = 'y'; DELETE FROM t WHERE id = 2
      command: run --reload
      tables: {t: "id | a | b\n1 | x | y"}
    - {command: run --reload --force, tables: {t: "id | a | b\n1 | NULL | y"}}

a narrower key that kept rows repeat is refused, until a forced reload replaces them:
  except: [tiny]
  steps:
    - manifest: {defaults: {key: [id, z], on_null: keep}}
      source: CREATE TABLE t (id INT, z INT); INSERT INTO t VALUES (1, 1), (1, 2)
    - manifest: {defaults: {key: id, on_null: keep}}
      source: DELETE FROM t WHERE z = 2
      command: run --reload
      error: &repeats "cannot take the key \\(id\\), since rows in its table share the value '1'"
      tables: {t: "id | z\n1 | 1\n1 | 2"}
    - {source: ALTER TABLE t DROP z, command: run --reload, error: "share.*'--reload --force'"}
    - {command: run --reload --force, tables: {t: "id\n1"}}

a narrower key is refused if a row that is marked as deleted repeats it:
  steps:
    - manifest: {defaults: {key: [id, z], deletes: soft}}
      source: CREATE TABLE t (id INT, z INT); INSERT INTO t VALUES (1, 1), (1, 2)
    - source: DELETE FROM t WHERE z = 2
    - {manifest: {defaults: {key: id, deletes: soft}}, error: *repeats}

a narrower key that the rows fit keeps their values:
  steps:
    - manifest: {defaults: {key: [id, z], on_null: keep}}
      source: CREATE TABLE t (id INT, z INT, v TEXT); INSERT INTO t VALUES (1, 1, 'x'), (2, 1, 'y')
    - manifest: {defaults: {key: id, on_null: keep}}
      source: UPDATE t SET z = 5, v = NULL
      command: run --reload
      tables: {t: "id | z | v\n1 | 5 | x\n2 | 5 | y"}

a reload with nothing to keep gives the table its new key:
  except: [tiny]
  steps:
    - manifest: {defaults: {key: [id, z], detect: compare}}
      source: CREATE TABLE t (id INT, z INT); INSERT INTO t VALUES (1, 1), (1, 2)
    - manifest: {defaults: {key: id, detect: compare}}
      source: DELETE FROM t WHERE z = 2
      command: run --reload
      tables: {t: "id | z\n1 | 1"}

a key column that the stored rows lack is refused:
  steps:
    - manifest: {defaults: {key: id, deletes: soft}}
      source: CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2)
    - manifest: {defaults: {key: [id, z], deletes: soft}}
      source: ALTER TABLE t ADD z INT DEFAULT 7
      error: "the key \\(id, z\\), since rows in its table have no value for it"
    - {manifest: {defaults: {key: z, deletes: soft}}, source: UPDATE t SET z = id, error: have no value for it}

history takes a new key under which no two versions overlap:
  steps:
    - manifest: {defaults: {key: id, history: true}}
      source: CREATE TABLE t (id INT, z INT, v TEXT); INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b')
      command: run --now 2030-01-01
    - {source: "DELETE FROM t WHERE id = 2; UPDATE t SET v = 'c'", command: run --now 2030-01-02}
    - manifest: {defaults: {key: z, history: true}}
      command: run --now 2030-01-03
      error: "the key \\(z\\), since rows in its history share the value '1'.*another 'table'"
    - manifest: {defaults: {key: [id, z], history: true}}
      source: INSERT INTO t VALUES (1, 2, 'd')
      command: run --now 2030-01-03
      tables:
        t: "id | z | v\n1 | 1 | c\n1 | 2 | d"
        t__history: |
          id | z | v | _weir_from | _weir_to
          1  | 1 | a | 2030-01-01 | 2030-01-02
          1  | 1 | c | 2030-01-02 | NULL
          2  | 1 | b | 2030-01-01 | 2030-01-02
          1  | 2 | d | 2030-01-03 | NULL

the tombstones of an old key say nothing of the new one:
  except: [tiny]
  steps:
    - feed:
        t:
          - {schema: &pair {id: integer, z: integer, _weir_op: text, _weir_seq: text}, key: [id, z]}
          - rows: [[1, 1, I, "1"], [1, 2, I, "2"], [1, 2, D, "9"]]
    - {feed: {t: [{schema: *pair, key: [id]}]}, command: state accept}
    - {counts: {}}
    - feed: {t: [{rows: [[1, 3, U, "5"]]}]}
      tables: {t: "id | z\n1 | 3"}
    - {feed: {t: [{rows: [[1, 4, U, "4"]]}]}, tables: {t: "id | z\n1 | 3"}}

a key column that is renamed makes no new key:
  steps:
    - manifest: {defaults: {key: id, history: true, deletes: soft}}
      source: CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2)
    - source: DELETE FROM t WHERE id = 2
    - manifest: {defaults: {key: code, history: true, deletes: soft, renamed: {id: code}}}
      source: ALTER TABLE t RENAME id TO code
      counts: {read: 1}
      tables: {t__history: "code\n1\n2"}

a forced reload takes a new key beside stored changes, and where history is only starting:
  except: [tiny]
  steps:
    - manifest: {defaults: {key: id, store_changes: true}}
      source: CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2)
    - manifest: {defaults: {key: z, store_changes: true, history: true}}
      source: ALTER TABLE t ADD z INT; UPDATE t SET z = id + 10
      error: "have no value for it.*'--reload --force'"
    - command: run --reload --force
      tables:
        t: &rekeyed "id | z\n1 | 11\n2 | 12"
        t__history: *rekeyed
        t__ct: "header__change_oper | id | z\nI | 1 | NULL\nI | 2 | NULL\nI | 1 | 11\nI | 2 | 12"

a reload under a wider or a renamed key still guards against deletes, and stores them:
  steps:
    - manifest: {defaults: {key: id, store_changes: true, max_deletes: 0}}
      source: CREATE TABLE t (id INT, z INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)
    - manifest: {defaults: {key: [id, z], store_changes: true, max_deletes: 0}}
      source: DELETE FROM t WHERE id = 3
      command: run --reload
      error: max_deletes
    - {manifest: {defaults: {key: [id, z], store_changes: true}}, command: run --reload}
    - manifest: {defaults: {key: [z, code], renamed: {id: code}, store_changes: true}}
      source: DELETE FROM t WHERE id = 2; ALTER TABLE t RENAME id TO code
      command: run --reload --force
      tables: {t__ct: "header__change_oper | code\nI | 1\nI | 2\nI | 3\nD | 3\nD | 2"}

the same key in another order keeps its sequences:
  steps:
    - feed: {t: [{schema: *pair, key: [id, z]}, {rows: [[1, 1, I, "1"], [1, 1, D, "9"]]}]}
    - {feed: {t: [{schema: *pair, key: [z, id]}]}, command: state accept}
    - {feed: {t: [{rows: [[1, 1, U, "5"]]}]}, tables: {t: id}}

datasets that share a table may have different keys:
  except: [postgres, odbc-postgres, odbc-mariadb, odbc-sqlite]
  steps:
    - manifest: {defaults: {table: t}, datasets: {a: {key: id}, b: {key: code}}}
      source: CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 5 AS code
    - tables: {t: "id | code\n1 | NULL\nNULL | 5"}
