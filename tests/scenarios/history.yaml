a later row adds a version:
  steps:
    - &joe
      manifest: {defaults: {key: name, detect: compare, history: {from: since, backdated: truncate}}}
      source: &joe_source |
        CREATE TABLE t (since DATE, name TEXT, city TEXT);
        INSERT INTO t VALUES ('2023-10-02', 'Joe', 'New York'), ('2023-10-03', 'Joe', 'London')
      tables:
        t__history: |
          _weir_from | name | city
          2023-10-02 | Joe  | New York
          2023-10-03 | Joe  | London
    - source: DELETE FROM t; INSERT INTO t VALUES ('2023-10-04', 'Joe', 'Paris')
      tables:
        t__history: |
          _weir_from | _weir_to   | name | city
          2023-10-02 | 2023-10-03 | Joe  | New York
          2023-10-03 | 2023-10-04 | Joe  | London
          2023-10-04 | NULL       | Joe  | Paris

under truncate a backdated row drops the later versions:
  steps:
    - *joe
    - source: &berlin DELETE FROM t; INSERT INTO t VALUES ('2023-10-01', 'Joe', 'Berlin')
      tables:
        t: |
          name | city
          Joe  | Berlin
        t__history: |
          _weir_from | _weir_to | name | city
          2023-10-01 | NULL     | Joe  | Berlin

under truncate the versions that come with a backdated row stay:
  steps:
    - *joe
    - source: INSERT INTO t VALUES ('2023-10-01', 'Joe', 'Berlin')
      tables: &all_three
        t: |
          name | city
          Joe  | London
        t__history: |
          _weir_from | _weir_to   | name | city
          2023-10-01 | 2023-10-02 | Joe  | Berlin
          2023-10-02 | 2023-10-03 | Joe  | New York
          2023-10-03 | NULL       | Joe  | London
    - {unchanged: true}

by default a backdated row is spliced in:
  steps:
    - {manifest: {defaults: {key: name, history: {from: since}}}, source: *joe_source}
    - {source: *berlin, tables: *all_three}
    - {unchanged: true}

history does not depend on the order of arrival:
  steps:
    - manifest: {defaults: {history: {from: since}}}
      feed:
        t123: [&places {schema: {id: integer, city: text, since: date}, key: [id]}, &oslo {rows: [[1, Oslo, 2030-01-01]]}]
        t132: [*places, *oslo]
        t213: [*places, &lima {rows: [[1, Lima, 2030-01-05]]}]
        t231: [*places, *lima]
        t312: [*places, &rome {rows: [[1, Rome, 2030-01-09]]}]
        t321: [*places, *rome]
    - feed: {t123: [*lima], t132: [*rome], t213: [*oslo], t231: [*rome], t312: [*oslo], t321: [*lima]}
    - feed: {t123: [*rome], t132: [*lima], t213: [*rome], t231: [*oslo], t312: [*lima], t321: [*oslo]}
      tables:
        t123__history: &journey |
          city | _weir_from | _weir_to
          Oslo | 2030-01-01 | 2030-01-05
          Lima | 2030-01-05 | 2030-01-09
          Rome | 2030-01-09 | NULL
        t132__history: *journey
        t213__history: *journey
        t231__history: *journey
        t312__history: *journey
        t321__history: *journey

a repeat that made no version is remembered for a row that lands before it:
  steps:
    - manifest: {defaults: {history: {from: since}}}
      feed: {t: [*places, *oslo, {rows: [[1, Oslo, 2030-01-09]]}]}
    - feed: {t: [*lima]}
      tables:
        t__history: |
          city | _weir_from | _weir_to
          Oslo | 2030-01-01 | 2030-01-05
          Lima | 2030-01-05 | 2030-01-09
          Oslo | 2030-01-09 | NULL

a row is deleted once however often it is missing:
  steps:
    - manifest: {defaults: {deletes: soft, store_changes: true}}
      source: CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (7, 'a')
      command: run --now 2030-01-01
    - {source: DELETE FROM t, command: run --now 2030-01-02, counts: {deleted: 1}}
    - {command: run --now 2030-01-03, unchanged: true}
    - command: run --now 2030-01-04
      tables:
        t: |
          id | v | _weir_deleted_at
          7  | a | 2030-01-02
        t__ct: |
          header__change_oper | header__timestamp | id
          I                   | 2030-01-01        | 7
          D                   | 2030-01-02        | 7
    - source: INSERT INTO t VALUES (7, 'a')
      counts: {read: 1, inserted: 1}
      tables:
        t: |
          id | _weir_deleted_at
          7  | NULL

a time without a zone is in the pipeline's, and no version ends before it starts:
  steps:
    - manifest: {timezone: Asia/Tokyo, defaults: {history: {from: stamped}}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, stamped TIMESTAMP);
        INSERT INTO t VALUES (1, '2030-01-01 18:00'), (2, '2030-01-01 23:00')
    - source: DELETE FROM t
      command: run --now 2030-01-01T10:00:00Z
      counts: {deleted: 2}
      tables:
        t__history: |
          id | stamped             | _weir_from          | _weir_to
          1  | 2030-01-01 18:00:00 | 2030-01-01 09:00:00 | 2030-01-01 10:00:00

a day keeps its last version, and an ignored column makes none:
  steps:
    - manifest: {timezone: Europe/Oslo, defaults: {history: {resolution: day, ignore: seen}}}
      source: CREATE TABLE t (id INT PRIMARY KEY, v TEXT, seen INT); INSERT INTO t VALUES (1, 'a', 0)
      command: run --now 2030-07-01T09:00
    - {source: UPDATE t SET v = 'b', command: run --now 2030-07-02T00:30}
    - {source: UPDATE t SET v = 'c', command: run --now 2030-07-02T23:30}
    - source: UPDATE t SET seen = 1
      command: run --now 2030-07-03T09:00
      counts: {read: 1, updated: 1}
      tables:
        t__history: |
          v | seen | _weir_from          | _weir_to
          a | 0    | 2030-06-30 22:00:00 | 2030-07-01 22:00:00
          c | 1    | 2030-07-01 22:00:00 | NULL

history that is turned on, off and on again starts from the table each time:
  steps:
    - manifest: {defaults: &by_version {detect: {plugin: watermark, column: n}}}
      source: CREATE TABLE t (id INT PRIMARY KEY, v TEXT, n INT); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)
    - {manifest: {defaults: {<<: *by_version, history: true}}, command: run --now 2030-01-01, counts: {read: 1}}
    - {manifest: {defaults: *by_version}, source: "UPDATE t SET v = 'c', n = 3 WHERE id = 1"}
    - manifest: {defaults: {<<: *by_version, history: true}}
      command: run --now 2030-01-03
      tables:
        t__history: |
          id | v | _weir_from | _weir_to
          1  | a | 2030-01-01 | 2030-01-03
          1  | c | 2030-01-03 | NULL
          2  | b | 2030-01-01 | NULL

a reload records the net difference, and keeps a dated row's own time unless it is backdated:
  steps:
    - manifest: {defaults: {history: {from: since}}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, v TEXT, since DATE);
        INSERT INTO t SELECT i, 'a', '2030-01-05' FROM range(1, 5) r(i)
    - source: |
        UPDATE t SET v = 'b', since = '2030-01-06' WHERE id = 2;
        UPDATE t SET v = 'b', since = '2030-01-01' WHERE id = 3;
        DELETE FROM t WHERE id = 4
      command: run --reload --now 2030-01-09
      counts: {read: 3, updated: 2, deleted: 1}
      tables:
        t__history: |
          id | v | _weir_from | _weir_to
          1  | a | 2030-01-05 | NULL
          2  | a | 2030-01-05 | 2030-01-06
          2  | b | 2030-01-06 | NULL
          3  | a | 2030-01-05 | 2030-01-09
          3  | b | 2030-01-09 | NULL
          4  | a | 2030-01-05 | 2030-01-09
    - {unchanged: true}

history needs a key, and a time in the column that dates it:
  steps:
    - manifest: {defaults: {history: true}}
      source: CREATE TABLE t (id INT, since DATE); INSERT INTO t VALUES (1, NULL)
      command: plan
      status: 2
      error: "t: history needs a key"
    - {manifest: {defaults: {key: id, history: {from: id}}}, error: "t: history: column 'id' is integer, not a date"}
    - {manifest: {defaults: {key: id, history: {from: since}}}, error: "key id='1', column 'since': .* cannot be NULL"}

dated rows that a short snapshot deleted come back with the full one, and go on changing:
  steps:
    - manifest: {defaults: {key: id, history: {from: since}, store_changes: true}}
      source: |
        CREATE TABLE t (id INT, v TEXT, since DATE);
        INSERT INTO t VALUES (1, 'a', '2030-01-01'), (2, 'b', '2030-01-02'), (2, 'a', '2030-01-01')
    - {source: DELETE FROM t WHERE id = 2, command: run --now 2030-01-05, counts: {read: 1, deleted: 1}}
    - source: INSERT INTO t VALUES (2, 'b', '2030-01-02'), (2, 'a', '2030-01-01')
      command: run --now 2030-01-07
      counts: {read: 3, inserted: 1}
      tables:
        t: "id | v\n1 | a\n2 | b"
        t__ct: "id | header__change_oper\n1 | I\n2 | I\n2 | U\n2 | D\n2 | I"
        t__history: |
          id | v | _weir_from | _weir_to
          1  | a | 2030-01-01 | NULL
          2  | a | 2030-01-01 | 2030-01-02
          2  | b | 2030-01-02 | 2030-01-05
          2  | b | 2030-01-07 | NULL
    - {command: run --now 2030-01-08, unchanged: true}
    - source: INSERT INTO t VALUES (2, 'c', '2030-01-06')
      command: run --now 2030-01-09
      tables: {t: "id | v\n1 | a\n2 | c"}
    - {command: verify}

a log decides whether a dated row exists, whatever the row's date:
  steps:
    - manifest: {defaults: {history: {from: since}}}
      feed:
        t:
          - schema: {id: integer, since: date, _weir_op: text, _weir_seq: text, _weir_time: timestamptz}
            key: [id]
            ordered: true
          - rows: [[1, 2030-01-01, I, "1", 2030-01-02], [2, 2030-06-01, I, "2", 2030-01-02]]
    - feed:
        t:
          - rows:
              - [1, null, D, "3", 2030-01-03]
              - [1, 2030-01-01, I, "4", 2030-01-04]
              - [2, null, D, "5", 2030-01-04]
      tables:
        t: "id\n1"
        t__history: |
          id | _weir_from | _weir_to
          1  | 2030-01-01 | 2030-01-03
          1  | 2030-01-04 | NULL

a date that is corrected backwards is named, and after a reload the row goes on changing:
  steps:
    - manifest: {defaults: {history: {from: since}}}
      source: CREATE TABLE t (id INT PRIMARY KEY, v TEXT, since DATE); INSERT INTO t VALUES (1, 'a', '2062-01-01')
    - source: UPDATE t SET v = 'b', since = '2026-01-01'
      warning: "t: some rows are dated before .* do not replace them.*--reload"
      tables: {t: "v\na"}
    - {command: run --reload, tables: {t: "v\nb"}}
    - {source: "UPDATE t SET v = 'c', since = '2027-01-01'", tables: {t: "v\nc"}}
    - {command: verify}

a date in the future does not hold up history once its row is deleted or reloaded:
  steps:
    - manifest: {defaults: {history: {from: since}}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, v TEXT, since DATE);
        INSERT INTO t SELECT i, 'a', '2030-01-01' FROM range(1, 4) r(i)
    - source: UPDATE t SET v = 'typo', since = '2062-01-01'
    - {source: DELETE FROM t WHERE id = 1, command: run --now 2030-02-01}
    - source: DELETE FROM t WHERE id = 2; UPDATE t SET v = 'b', since = '2030-01-20'
      command: run --reload --now 2030-02-02
    - source: INSERT INTO t VALUES (1, 'c', '2030-02-03')
      command: run --now 2030-02-04
      tables:
        t__history: |
          id | v | _weir_from | _weir_to
          1  | a | 2030-01-01 | 2030-02-01
          1  | c | 2030-02-03 | NULL
          2  | a | 2030-01-01 | 2030-02-02
          3  | a | 2030-01-01 | 2030-01-20
          3  | b | 2030-01-20 | NULL
