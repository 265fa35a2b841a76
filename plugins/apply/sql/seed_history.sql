-- History starts, or starts again, from what the main table holds. Each stored row becomes a change that comes
-- before the feed's, and an open version without a row becomes a delete. Of the journal only sequences hold.
--
-- Example:
--   stored:    c0  c1
--              1   a
--   versions:  c0  c1  valid_from
--              2   b   08:00
-- Result:
--   changes:   c0  c1  deleted  arrival  inferred
--              1   a   false    -2       true
--              2   -   true     -2       true

INSERT INTO changes BY NAME
WITH highest AS (
  SELECT {key}, max(seq) AS seq FROM journal GROUP BY ALL         -- #if has_journal
  SELECT {key}, NULL::VARCHAR AS seq FROM stored WHERE false      -- #if not has_journal
), keys AS (
  SELECT {key} FROM stored WHERE deleted_at IS NULL
  UNION SELECT {key} FROM versions WHERE valid_to IS NULL
  UNION SELECT {key} FROM highest
)
SELECT {key: keys.@}, {values: s.@}, {inheriting: false AS inherits_@, false AS requires_@},
       {all key: s.@ IS NULL} OR s.deleted_at IS NOT NULL AS deleted, s.deleted_at AS time,
       -2 AS arrival, highest.seq, false AS rekeyed, true AS inferred
FROM keys
LEFT JOIN stored AS s ON {all key: keys.@ = s.@}
LEFT JOIN highest ON {all key: keys.@ = highest.@}
