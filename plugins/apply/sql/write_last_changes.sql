-- Writes the last change of each key, without a look at the stored rows. A change that has no sequence comes
-- after those that arrived before it.
--
-- Example, with has_sequences:
--   changes:  c0  c1  arrival  seq  deleted
--             1   b   1        s2   false
--             1   a   3        s1   false
--             2   c   5        s3   false
--             2   -   7        -    true
-- Result:
--   deletes:  c0
--             2
--   upserts:  c0  c1
--             1   b

-- name: overrule
INSERT INTO overruled
WITH ranked AS (
  SELECT {key}, rowid AS id, arrival,
         coalesce(seq, max(seq) OVER (PARTITION BY {key} ORDER BY arrival)) AS rank   -- #if has_sequences
         NULL AS rank                                                                 -- #if not has_sequences
  FROM changes
  WHERE ({partitions} = 1 OR hash({key}) % {partitions} = {partition})
    AND (NOT deleted OR rekeyed)   -- #if ignores_deletes
)
SELECT id FROM ranked
QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY rank DESC NULLS LAST, arrival DESC) > 1

-- name: deletes
FROM changes ANTI JOIN overruled ON changes.rowid = overruled.id
WHERE deleted
  AND rekeyed   -- #if ignores_deletes

-- name: upserts
SELECT *, NULL AS deleted_at FROM changes ANTI JOIN overruled ON changes.rowid = overruled.id WHERE NOT deleted
