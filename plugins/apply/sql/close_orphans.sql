-- A dataset without history may have replaced the rows of a shared table, and left their versions open. This adds a
-- delete for each such key that the feed does not bring back.
--
-- Example:
--   version_keys:  c0  valid_to
--                  1   -
--                  2   -
--                  3   -
--                  4   09:00
--   stored_keys:   c0
--                  1
--   seen:          c0
--                  2
-- Result:
--   changes:       c0  deleted
--                  3   true

INSERT INTO changes BY NAME
SELECT {key}, {inheriting: false AS inherits_@, false AS requires_@},
       true AS deleted, 'D' AS op, 0 AS arrival, false AS rekeyed, true AS inferred
FROM version_keys ANTI JOIN (SELECT {key} FROM stored_keys UNION ALL SELECT {key} FROM {seen}) USING ({key})
WHERE valid_to IS NULL AND {all key: @ IS NOT NULL}
