CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, total DECIMAL(8, 2), status TEXT, updated_at TIMESTAMP);
INSERT INTO orders
SELECT i, ['Ada', 'Bo', 'Cy'][1 + i % 3], 5 + i % 97 * 1.25, 'paid', TIMESTAMP '2020-01-01' + to_minutes(i)
FROM range(1, 10001) AS numbers(i);

CREATE TABLE addresses (customer TEXT, city TEXT, moved_in DATE, entered_at TIMESTAMP);
INSERT INTO addresses VALUES
  ('Ada', 'Oslo', '2020-01-01', '2020-01-01 09:00'),
  ('Bo', 'Kyoto', '2020-01-02', '2020-01-02 09:00'),
  ('Cy', 'Accra', '2020-01-03', '2020-01-03 09:00'),
  ('Ada', 'Rome', '2020-01-09', '2020-01-09 09:00');
