-- Without a merge, every row of the feed is logged as it came.
--
-- Example:
--   changes:  c0  op  seq
--             1   -   -
--             1   -   s1
--             1   D   s2
-- Result:
--   logged:   op  seq
--             I   -
--             U   s1
--             D   s2

INSERT INTO logged BY NAME
SELECT {columns}, arrival, coalesce(op, CASE WHEN seq IS NULL THEN 'I' ELSE 'U' END) AS op, seq, time FROM changes
