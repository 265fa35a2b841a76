-- The keys whose stored rows are copied from the target, into `all_stored`, `all_versions` and `all_journal`.
--
-- Example:
--   changes:  c0  c1
--             1   a
--             1   b
-- Result:
--   keys:     c0
--             1

-- name: keys
SELECT DISTINCT {key} FROM changes
