-- Gives each partial row the values of the entries before it. A row is partial if a column is marked
-- unchanged, or is NULL under `on_null: keep`.
--
-- Example, with inheriting:
--   timeline:  c0  c1  pos  arrival  is_new  inherits_c1  requires_c1
--              1   a   1    0        false   false        false
--              1   -   2    1        true    true         true
--              2   -   1    3        true    true         true
-- Result:
--   orphans:   arrival  fault
--              3        name
--   timeline:  c0  pos  c1
--              1   1    a
--              1   2    a
--              2   1    -

-- name: partial
FROM timeline WHERE {any inheriting: inherits_@}

-- name: look_back
-- For each entry: whether its row was live before it, and what the entries before it leave in each column.
-- The state is 1 if that value is known, and 2 if it waits to be carried over from the row's old key.
CREATE OR REPLACE TEMP TABLE earlier AS
SELECT id, last_value(NOT deleted AND NOT blank) OVER before AS live,
       {inheriting: last_value(
          CASE WHEN NOT inherits_@ OR lost_its_base
               THEN struct_pack(value := @, state := (NOT deleted AND NOT blank)::INT)
               WHEN is_new AND rekeyed THEN struct_pack(value := NULL, state := 2)
          END IGNORE NULLS) OVER before AS @}
FROM (SELECT *, rowid AS id,
             NOT {keeps_on_null} AND NOT is_new AND lag(deleted, 1, true) OVER (PARTITION BY {key} ORDER BY pos)
               AS lost_its_base
      FROM timeline)
WINDOW before AS (PARTITION BY {key} ORDER BY pos ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)

-- name: orphans
-- For a change of key, it is the old key's values that count.
SELECT e.arrival, coalesce({inheriting: CASE WHEN e.requires_@ THEN @name END}) AS fault
FROM timeline AS e
JOIN timeline AS place ON place.is_new AND place.arrival = e.arrival - e.rekeyed::INT
JOIN earlier AS b ON b.id = place.rowid
WHERE e.is_new AND b.live IS NOT TRUE AND {any inheriting: e.requires_@}

-- name: carry
UPDATE timeline AS e
SET {inheriting: @ = CASE WHEN NOT e.inherits_@ THEN e.@ WHEN b.@.state = 1 THEN b.@.value END},
    {inheriting: inherits_@ = false, requires_@ = false}
FROM timeline AS old JOIN earlier AS b ON b.id = old.rowid
WHERE e.is_new AND e.rekeyed AND old.is_new AND old.arrival = e.arrival - 1
  AND {any inheriting: e.inherits_@} AND {all inheriting: b.@.state IS DISTINCT FROM 2}

-- name: not_carried
SELECT arrival, NULL AS fault FROM timeline WHERE is_new AND rekeyed AND {any inheriting: inherits_@}

-- name: fill
-- An entry from the journal that has lost the row before it keeps what it had.
UPDATE timeline AS e
SET {inheriting: @ = CASE WHEN NOT e.inherits_@ THEN e.@
                          WHEN b.@.state = 1 THEN b.@.value
                          WHEN NOT e.is_new AND NOT {keeps_on_null} THEN e.@ END}
FROM earlier AS b
WHERE e.rowid = b.id AND {any inheriting: e.inherits_@}
