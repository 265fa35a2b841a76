-- The stored rows of a file that was not read again count as if they had come at that file's place in the
-- feed. So they overrule the changes before it, and a reload keeps them. See WEIR_SNAPSHOT_STORED.
--
-- Example, with reload:
--   stored_scopes:  scope  arrival
--                   b.csv  4
--   scoped_keys:    c0  scope
--                   1   b.csv
--   changes:        c0  c1  arrival
--                   1   a   1
--                   2   b   3
-- Result:
--   changes:        c0  c1
--                   2   b
--   kept_keys:      c0
--                   1

-- #if dated, not reload
-- Dates give the order, so a row that was only read again matters only if it is its key's latest.
DELETE FROM changes
WHERE {scope} IN (SELECT scope FROM stored_scopes)
  AND arrival NOT IN (SELECT arg_max(arrival, ({row_date}, arrival)) FROM changes GROUP BY {key});
-- #else
DELETE FROM changes
USING (FROM scoped_keys JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL) AS kept
WHERE {all key: changes.@ = kept.@} AND changes.arrival < kept.arrival;
-- #end
-- #if reload
CREATE OR REPLACE TEMP TABLE kept_keys AS
SELECT {key} FROM scoped_keys JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL;
-- #end
