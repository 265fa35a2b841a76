a table and then its change table, as Replicate writes them:
  steps:
    - manifest: {defaults: {detect: {plugin: watermark, preset: replicate}, history: true, store_changes: true}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b');
        CREATE TABLE T__CT (HEADER__CHANGE_SEQ TEXT, HEADER__CHANGE_OPER TEXT, HEADER__TIMESTAMP TIMESTAMP, header__stream_position TEXT, id INT, v TEXT);
        INSERT INTO T__CT VALUES ('01', 'U', '2030-01-01', '', 1, 'a2'), ('01', 'B', '2030-01-01', '', 1, 'a')
      columns: {t: [id, v]}
    - source: INSERT INTO T__CT VALUES ('03', 'I', '2030-01-03', '', 3, 'c'), ('02', 'D', '2030-01-02', '', 2, 'b')
      counts: {read: 4, inserted: 1, deleted: 1}
      tables: &replicated
        t: "id | v\n1 | a2\n3 | c"
        t__history: |
          id | v  | _weir_from | _weir_to
          1  | a  | 1970-01-01 | 2030-01-01
          1  | a2 | 2030-01-01 | NULL
          2  | b  | 1970-01-01 | 2030-01-02
          3  | c  | 2030-01-03 | NULL
        t__ct: "header__change_seq | header__change_oper | id\n01 | U | 1\n02 | D | 2\n03 | I | 3"
    - {unchanged: true, counts: {read: 1}}
    - {command: run --range 01..02, counts: {read: 3}, tables: *replicated}
    - {command: run --reload --now 2030-02-01, tables: *replicated}

a before image with another key deletes that key, wherever it stands:
  steps:
    - manifest: {defaults: {detect: {plugin: watermark, preset: replicate}, history: true}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
        CREATE TABLE t__ct (header__change_seq TEXT, header__change_oper TEXT, header__timestamp TIMESTAMP, id INT, v TEXT)
    - source: |
        INSERT INTO t__ct VALUES ('01', 'B', '2030-01-01', 1, 'a'), ('01', 'U', '2030-01-01', 10, 'a'),
          ('02', 'U', '2030-01-02', 1, 'b'), ('03', 'U', '2030-01-03', 3, 'c2'),
          ('02', 'B', '2030-01-02', 2, 'b'), ('03', 'B', '2030-01-03', 3, 'c')
      tables:
        t: "id | v\n1 | b\n3 | c2\n10 | a"
        t__history: |
          id | v  | _weir_from | _weir_to
          1  | a  | 1970-01-01 | 2030-01-01
          1  | b  | 2030-01-02 | NULL
          2  | b  | 1970-01-01 | 2030-01-02
          3  | c  | 1970-01-01 | 2030-01-03
          3  | c2 | 2030-01-03 | NULL
          10 | a  | 2030-01-01 | NULL
    - {unchanged: true}
    - source: |
        INSERT INTO t__ct VALUES ('04', 'B', '2030-01-04', 1, 'b'), ('04', 'U', '2030-01-04', 1, 'b4'),
          ('04', 'B', '2030-01-04', 3, 'c2'), ('04', 'U', '2030-01-04', 3, 'c4'), ('05', 'B', '2030-01-05', 10, 'a')
      tables: {t: "id | v\n1 | b4\n3 | c4\n10 | a"}

a change table of another name is not a dataset of its own:
  steps:
    - manifest: {defaults: {detect: {plugin: watermark, column: n, change_table: "log_${SOURCE_TABLE_NAME}", soft_delete: "${op} = 0", before_image: "${op} = 2"}}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1);
        CREATE TABLE log_t (n INT PRIMARY KEY, op INT, id INT); INSERT INTO log_t VALUES (10, 0, 2), (9, 1, 2), (11, 1, 3)
      counts: {read: 4, inserted: 2}
      tables: {t: "id\n1\n3"}
    - source: INSERT INTO log_t VALUES (12, 2, 5), (13, 1, 4)
      tables: {t: "id\n1\n3\n4"}

Stitch's rows, extracted again, out of order and deleted:
  steps:
    - manifest: {defaults: {key: id, detect: {plugin: watermark, preset: stitch}, history: true}}
      source: |
        CREATE TABLE t (id INT, v TEXT, _SDC_BATCHED_AT TIMESTAMPTZ, _SDC_SEQUENCE BIGINT, _SDC_DELETED_AT TIMESTAMPTZ);
        INSERT INTO t VALUES (1, 'a', '2030-01-01', 9, NULL), (2, 'b', '2030-01-01', 9, NULL)
    - source: INSERT INTO t VALUES (1, 'a', '2030-01-02', 10, NULL), (2, 'b', '2030-01-02', 12, '2030-01-02')
    - source: INSERT INTO t VALUES (2, 'late', '2030-01-03', 11, NULL), (1, 'c', '2030-01-03', 13, NULL)
      tables:
        t: "id | v\n1 | c"
        t__history: |
          id | v | _weir_from | _weir_to
          1  | a | 2030-01-01 | 2030-01-03
          1  | c | 2030-01-03 | NULL
          2  | b | 2030-01-01 | 2030-01-03

hard deletes are found by comparing keys, as often as asked:
  steps:
    - manifest: {defaults: {detect: {plugin: watermark, column: id, find_deletes: 2d}, history: true, transform: {add: {id: id * 10}}}}
      source: CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)
      command: run --now 2030-01-01
    - {source: DELETE FROM t WHERE id = 1, command: run --now 2030-01-02, unchanged: true}
    - source: INSERT INTO t VALUES (4)
      command: run --now 2030-01-03
      counts: {read: 5, inserted: 1, deleted: 1}
      tables: {t__history: "id | _weir_to\n10 | 2030-01-03\n20 | NULL\n30 | NULL\n40 | NULL"}

rows that turn up behind a watermark are stored after the changes before them:
  steps:
    - manifest: {defaults: {key: id, store_changes: true, detect: {plugin: watermark, column: u}}}
      source: CREATE TABLE t (id INT, v TEXT, u DATE); INSERT INTO t VALUES (1, 'a', '2020-01-01'), (2, 'a', '2020-01-05')
    - source: DELETE FROM t WHERE id = 1
    - source: INSERT INTO t VALUES (1, 'a', '2020-01-01')
    - source: UPDATE t SET v = 'b' WHERE id = 1; UPDATE t SET v = 'b', u = '2020-01-09' WHERE id = 2
      command: run --reload
      tables:
        t__ct: |
          header__change_seq                      | header__change_oper | id | v
          2020-01-01                              | I                   | 1  | a
          2020-01-05                              | I                   | 2  | a
          2020-01-05 00:00:0000000000000000000001 | D                   | 1  | NULL
          2020-01-05 00:00:0000000000000000000002 | I                   | 1  | a
          2020-01-05 00:00:0000000000000000000003 | U                   | 1  | b
          2020-01-09                              | U                   | 2  | b
    - source: INSERT INTO t VALUES (1, 'c', '2020-01-10')
    - command: run --reload
      tables: {t__ct: "header__change_oper | id | v\nI | 1 | a\nD | 1 | NULL\nI | 1 | a\nU | 1 | b\nU | 1 | c\nI | 2 | a\nU | 2 | b"}

a reload gives a new table of changes an insert for each row:
  steps:
    - manifest: {defaults: {key: id, detect: &by_u {plugin: watermark, column: u}}}
      source: CREATE TABLE t (id INT, u INT); INSERT INTO t VALUES (1, 1), (2, 2)
    - manifest: {defaults: {key: id, detect: *by_u, store_changes: true}}
      command: run --reload
      tables: {t__ct: "header__change_oper | id\nI | 1\nI | 2"}

each of a key's late rows is stored once, however often they are read:
  steps:
    - manifest: {defaults: {key: id, detect: *by_u, store_changes: true}}
      source: CREATE TABLE t (id INT, u INT); INSERT INTO t VALUES (1, 9)
    - source: INSERT INTO t VALUES (2, 3), (2, 4)
      command: run --range 1..9
      tables: &late {t: "id | u\n1 | 9\n2 | 4", t__ct: "header__change_oper | id | u\nI | 1 | 9\nI | 2 | 3\nU | 2 | 4"}
    - {command: run --range 1..9, tables: *late}
    - source: INSERT INTO t VALUES (2, 5)
      command: run --range 1..9
      tables: &later {t__ct: "header__change_oper | id | u\nI | 1 | 9\nI | 2 | 3\nU | 2 | 4\nU | 2 | 5"}
    - {command: run --reload, tables: *later}
