-- Adds a delete for each key that was live when a snapshot began, and that the snapshot did not show.
-- `seen` has the keys that the feed showed, also those of rejected rows and of rows marked unchanged.
--
-- Example, with begin = 2, end = 6, as_of = NULL, in_scope = true, row_date = time:
--   stored_keys:  c0
--                 1
--                 2
--   changes:      c0  arrival
--                 3   1
--                 1   5
--   seen:         c0  arrival
--                 3   1
--                 1   5
-- Result:
--   changes:      c0  arrival  deleted  inferred
--                 3   1        false    false
--                 1   5        false    false
--                 2   7        true     true
--                 3   7        true     true

-- name: inside
FROM changes WHERE arrival BETWEEN {begin} AND {end}

-- name: overrule
-- A row that is marked unchanged overrules the rows of its key that came before it in the snapshot.
DELETE FROM changes USING {seen} AS seen
WHERE seen.unchanged AND {all key: changes.@ = seen.@}
  AND changes.arrival >= {begin} AND changes.arrival < seen.arrival AND seen.arrival < {end}

-- name: add
INSERT INTO changes BY NAME
WITH stored_live AS (
  SELECT {key} FROM stored_keys
  WHERE true
    AND deleted_at IS NULL          -- #if marks_deletes, not mends
    AND deleted_at IS NULL          -- #if soft_deletes, mends
    AND coalesce(scope, '') = ''    -- #if scope_is_empty
  -- A backfill also closes the versions whose rows someone has removed.
  UNION SELECT {key} FROM version_keys WHERE valid_to IS NULL   -- #if mends, has_history
), live AS (
-- #if comes_first
  FROM stored_live
-- #else
  SELECT {key}
  FROM (SELECT {key}, -1 AS arrival, true AS inside FROM stored_live
        UNION ALL
        SELECT {key}, arrival, NOT deleted AND {in_scope} FROM changes WHERE arrival < {begin})
  GROUP BY ALL
  -- With sequences, the last to arrive need not be the one that counts. A delete too many does no harm.
  HAVING bool_or(inside)            -- #if sequenced
  HAVING arg_max(inside, arrival)   -- #if not sequenced
-- #end
)
SELECT {key}, {inheriting: false AS inherits_@, false AS requires_@},
       true AS deleted, 'D' AS op, {end} + 1 AS arrival, {as_of} AS time, false AS rekeyed, true AS inferred
FROM live ANTI JOIN (FROM {seen} WHERE arrival BETWEEN {begin} AND {end}) USING ({key})

-- name: withdraw
-- A corrected file takes back its stored row. If the key's rows are now all dated earlier, only a delete before
-- them lets one of them take its place. A key with a rejected row stays as it is.
INSERT INTO changes BY NAME
SELECT {key}, {inheriting: false AS inherits_@, false AS requires_@},
       true AS deleted, 'D' AS op, 0 AS arrival, false AS rekeyed, true AS inferred
FROM (SELECT {key}, {row_date} AS stored_date FROM stored_keys)
JOIN (SELECT {key}, max({row_date}) AS latest FROM changes GROUP BY ALL) USING ({key})
ANTI JOIN (FROM {seen} EXCEPT SELECT {key}, arrival, false FROM changes) USING ({key})
WHERE latest < stored_date
