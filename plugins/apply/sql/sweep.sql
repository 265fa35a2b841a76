-- At the end of a shared table's reload, a row loses the values that none of its datasets gives any more.
-- `turn_keys` has the keys that each dataset gave, and `turn_columns` its columns. `uneven` lists the columns that
-- only some have. The rows that no dataset gave are left to snapshot_deletes.sql.
--
-- `passing_keys` has the keys that a dataset deleted, or wrote on its way to its snapshot. If an earlier dataset gave
-- such a key, and this one deleted it or no longer has it, the row is spoilt, and the turns must be repeated.
--
-- Example, with stored_rows = stored:
--   stored:        c0  c1
--                  1   a
--                  2   b
--   turn_keys:     c0  dataset
--                  1   0
--                  1   1
--                  2   0
--   passing_keys:  c0  dataset
--                  1   1
--                  2   1
--   turn_columns:  name  dataset
--                  name  1
-- Result:
--   overwritten:   c0
--                  2
--   changes:       c0  c1  arrival
--                  2   -   0

-- name: overwritten
FROM (FROM (FROM passing_keys WHERE deleted)
      UNION ALL FROM passing_keys ANTI JOIN turn_keys USING ({key}, dataset)) AS p
SEMI JOIN turn_keys AS g ON {all key: p.@ = g.@} AND g.dataset < p.dataset

-- name: values
INSERT INTO changes BY NAME
WITH given AS (
  SELECT {key}, {uneven: bool_or(dataset IN (SELECT dataset FROM turn_columns WHERE name = @name)) AS has_@}
  FROM turn_keys GROUP BY {key}
)
SELECT {key}, {even: s.@}, {uneven: CASE WHEN has_@ THEN s.@ END AS @},
       {inheriting: false AS inherits_@, false AS requires_@},
       false AS deleted, 0 AS arrival, false AS rekeyed, true AS inferred
FROM {stored_rows} AS s JOIN given USING ({key})
WHERE s.deleted_at IS NULL AND {any uneven: NOT has_@ AND s.@ IS NOT NULL}
