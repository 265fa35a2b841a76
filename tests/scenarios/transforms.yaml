each step does its work, on columns of any name:
  steps:
    - manifest:
        defaults:
          detect: compare
          transform:
            - filter: ${my ก:"qty"} > 0
            - add: {total: '${my ก:"qty"} * price', label: "upper(name) || '${total}' || total"}
            - cast: {code: integer}
            - rename: {name: ชื่อ, id: Id}
            - drop: [price, 'my ก:"qty"']
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, name TEXT, "my ก:""qty""" INT, price DECIMAL(4,2), code TEXT);
        INSERT INTO t VALUES (1, 'a', 2, 1.5, ' 007'), (2, 'b', 0, 1, '1'), (3, NULL, NULL, 1, '1')
      columns: {t: [Id, ชื่อ, code, total, label]}
      tables: {t: "Id | ชื่อ | code | total | label\n1 | a | 7 | 3.00 | A${total}3.00"}
    - {unchanged: true}

an update that leaves a filter is a delete, and deletes pass:
  steps:
    - manifest: {defaults: {detect: {plugin: watermark, column: n, soft_delete: "${gone}"}, transform: {filter: active}}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, active BOOL, gone BOOL, n INT);
        INSERT INTO t VALUES (1, true, false, 1), (2, true, false, 2), (3, false, false, 3)
    - source: UPDATE t SET active = NOT active, gone = id = 2, n = n + 10
      counts: {read: 6, inserted: 1, deleted: 2}
      tables: {t: "id\n3"}

a filter deletes on a plain watermark too:
  steps:
    - manifest: {defaults: {detect: {plugin: watermark, column: n}, transform: {filter: active}}}
      source: CREATE TABLE t (id INT PRIMARY KEY, active BOOL, n INT); INSERT INTO t VALUES (1, true, 1), (2, false, 1)
    - {source: "UPDATE t SET active = NOT active, n = 2", tables: {t: "id\n2"}}

an output of unchanged inputs is unchanged, and of some of them a bad row:
  steps:
    - manifest: {defaults: {on_bad_row: reject, transform: {add: {size: length(doc), both: doc || v}}}}
      feed:
        t: [&partial {schema: {id: integer, v: text, doc: text, _weir_unchanged_doc: boolean, _weir_unchanged_v: boolean}, key: [id], ordered: true},
            {rows: [[1, a, long, false, false]]}]
    - feed: {t: [{rows: [[1, null, null, true, true], [1, b, null, true, false]]}]}
      counts: {read: 2, rejected: 1}
      tables:
        t: "id | v | size | both\n1 | a | 4 | longa"
        _weir_rejects: "place\nkey id='1', column 'both'"

a derived key applies to deletes and old keys, and comes only from key columns:
  steps:
    - manifest: {defaults: {transform: [{add: {id: "'k' || id"}}, {rename: {id: code}}]}}
      feed:
        t:
          - {schema: {id: integer, v: text, _weir_op: text, _weir_old_id: integer}, key: [id], ordered: true}
          - rows: [[1, a, I, null], [2, b, I, null]]
    - feed: {t: [{rows: [[3, a, U, 1], [2, null, D, null]]}]}
      tables: {t: "code | v\nk3 | a"}
    - manifest: {defaults: {transform: {add: {id: id || v}}}}
      command: plan --reload
      status: 2
      error: the key column 'id' cannot be made from 'v'

a value that cannot be cast or computed is a bad row, and is never rounded:
  steps:
    - manifest: {defaults: &casts {detect: compare, transform: [{cast: {n: integer}}, {add: {day: "strptime(day, '%d.%m.%Y')::DATE"}}]}}
      source: |
        CREATE TABLE t (id INT PRIMARY KEY, n TEXT, day TEXT);
        INSERT INTO t VALUES (1, '2.0', '31.01.2030'), (2, '1.5', '31.01.2030'), (3, '3', 'soon')
      error: "main.t: key id='2', column 'n': '1.5' does not fit the type integer"
    - manifest: {defaults: {<<: *casts, on_bad_row: reject}}
      counts: {read: 3, inserted: 1, rejected: 2}
      tables:
        t: "id | n | day\n1 | 2 | 2030-01-31"
        _weir_rejects: "place\nkey id='2', column 'n'\nkey id='3', column 'day'"
    - {source: UPDATE t SET n = 'x' WHERE id = 1, tables: {t: "id | n\n1 | 2"}}

a check rejects, warns or fails:
  steps:
    - manifest: {defaults: {detect: compare, transform: {check: n > 0, action: fail}}}
      source: CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 0), (3, NULL)
      error: "key id='2', column 'n': it fails the check 'n > 0'"
    - manifest: {defaults: {detect: compare, transform: {check: n > 0, action: reject}}}
      counts: {read: 3, inserted: 2, rejected: 1}
    - manifest: {defaults: {detect: compare, transform: {check: n > 0, action: warn}}}
      warning: "rows that do: 1"
      counts: {read: 3, inserted: 1}

a wrong expression is refused before any row moves:
  steps:
    - manifest: {defaults: {detect: compare, transform: {add: {total: "${prize} * 2"}}}}
      source: CREATE TABLE t (id INT PRIMARY KEY, price INT)
      command: plan
      status: 2
      error: "main.t: add: column 'total': .* there is no column 'prize'"
    - {manifest: {defaults: {detect: compare, transform: {filter: price +}}}, error: "filter: the expression 'price \\+' is wrong"}
    - {manifest: {defaults: {detect: compare, transform: {filter: price}}}, error: "gives integer, not true or false"}
    - {manifest: {defaults: {detect: compare, transform: {add: {x: sum(price)}}}}, error: aggregate}
    - {manifest: {defaults: {detect: compare, transform: {add: {x: "1); SELECT (2"}}}}, error: single expression}
    - {manifest: {defaults: {detect: compare, transform: {drop: id}}}, error: part of the key}

a lookup waits for its table, and refuses one that would double a row:
  steps:
    - manifest:
        defaults: {detect: compare, key: id}
        datasets:
          zips: {priority: lowest}
          people: {transform: {lookup: {table: zips, "on": {zip: code}, add: {city: name}}}}
      source: |
        CREATE TABLE zips AS FROM (VALUES (1, '0150', 'Oslo')) v(id, code, name);
        CREATE TABLE people AS FROM (VALUES (1, '0150'), (2, '9999'), (3, NULL)) v(id, zip)
      command: plan
    - tables: {people: "id | city\n1 | Oslo\n2 | NULL\n3 | NULL"}
    - manifest:
        datasets:
          zips: {}
          people: {transform: {lookup: {table: zips, "on": {zip: code}, add: {city: name}, missing: reject}}}
      counts_of: {main.people: {read: 3, rejected: 2}}
    - {source: "INSERT INTO zips VALUES (2, '0150', 'Christiania')", error: "'zips' has several rows for '0150'"}

an excluded column is never read:
  steps:
    - manifest: {defaults: {key: id, detect: compare, columns: {exclude: "%secret"}}}
      source: CREATE VIEW t AS SELECT i AS id, error('it was read') AS top_secret FROM range(1) r(i)
      columns: {t: [id]}

a cast to float loses no digit, however small the number is:
  except: [tiny, merge-on-read, postgres, odbc-postgres, odbc-mariadb, odbc-sqlite]
  steps:
    - manifest: {defaults: {detect: compare, transform: {cast: {n: float}}}}
      source: CREATE TABLE t (id INT PRIMARY KEY, n DOUBLE); INSERT INTO t VALUES (1, 1.5e-30), (2, 1.23456789e-30)
      error: "key id='2', column 'n': .* does not fit the type float"
