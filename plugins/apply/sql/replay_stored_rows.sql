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

DELETE FROM changes
USING (FROM scoped_keys JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL) AS kept
WHERE {all key: changes.@ = kept.@} AND changes.arrival < kept.arrival;
-- #if reload
CREATE OR REPLACE TEMP TABLE kept_keys AS
SELECT {key} FROM scoped_keys JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL;
-- #end
