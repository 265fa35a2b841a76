UPDATE orders SET status = 'refunded', updated_at = '2020-01-10 08:00' WHERE id = 7;
INSERT INTO orders VALUES (10001, 'Bo', 19.90, 'paid', '2020-01-10 08:30');

-- An update, a delete, and a backdated row: Ada turns out to have lived in Lima in between.
UPDATE addresses SET city = 'Osaka', moved_in = '2020-01-10', entered_at = '2020-01-10 09:00' WHERE customer = 'Bo';
DELETE FROM addresses WHERE customer = 'Cy';
INSERT INTO addresses VALUES ('Ada', 'Lima', '2020-01-05', '2020-01-10 09:30');
