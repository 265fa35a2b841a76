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
-- With dates, files settle only ties. A row that was merely read again counts only if the stored row's own file
-- has changed: then the key's latest does, or all of its rows if the stored one is withdrawn.
DELETE FROM changes AS c
USING (SELECT {key}, {row_date} AS stored_date, arrival AS kept_at
       FROM scoped_keys LEFT JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL) AS s
JOIN (SELECT {key}, max({row_date}) AS latest, arg_max(arrival, ({row_date}, arrival)) AS winner
      FROM changes GROUP BY ALL) USING ({key})
WHERE {all key: c.@ = s.@} AND (
  (arrival < kept_at AND {row_date} = stored_date)
  OR ({scope} IN (SELECT scope FROM stored_scopes) AND (kept_at IS NOT NULL OR (arrival <> winner AND latest >= stored_date))));
-- #else
DELETE FROM changes
USING (SELECT {key}, arrival AS kept_at,
              {row_date} AS stored_date   -- #if dated
       FROM scoped_keys JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL) AS kept
-- #if dated, not truncates_backdated
-- Nor does a later file's row replace it, if that has an earlier date and no delete lies between them.
LEFT JOIN (SELECT {key}, max(arrival) AS last_delete FROM changes WHERE deleted GROUP BY ALL) USING ({key})
WHERE {all key: changes.@ = kept.@}
  AND (arrival < kept_at OR ({row_date} < stored_date AND coalesce(last_delete, 0) <= kept_at));
-- #else
WHERE {all key: changes.@ = kept.@} AND arrival < kept_at;
-- #end
-- #end
-- #if reload
CREATE OR REPLACE TEMP TABLE kept_keys AS
SELECT {key} FROM scoped_keys JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL;
-- #end
