INSERT INTO subscriptions (email, status, renews_on) VALUES
    ('active@example.com',          'active',    '2030-03-04'),
    ('past-due@example.com',        'past_due',  '2030-03-05'),
    ('cancelled@example.com',       'cancelled', '2030-03-06'),
    ('active-later@example.com',    'active',    '2030-06-01'),
    ('cancelled-later@example.com', 'cancelled', '2030-06-02');

INSERT INTO invoices (subscription_id, amount, currency, status, issued_at, paid_at) VALUES
    (1,  29.00, 'EUR', 'paid', '2030-02-04 09:00+00', '2030-02-04 09:05+00'),
    (2,  49.00, 'USD', 'open', '2030-02-05 09:00+00', NULL),
    (3,  29.00, 'EUR', 'open', '2030-02-06 09:00+00', NULL),
    (4, 290.00, 'EUR', 'paid', '2029-06-01 09:00+00', '2029-06-03 14:30+00'),
    (5, 490.00, 'USD', 'paid', '2029-06-02 09:00+00', '2029-06-02 09:01+00');

INSERT INTO sent_messages (subscription_id, renews_on, sent_at) VALUES
    (1, '2030-02-04', '2030-01-28 06:00+00'),
    (3, '2030-02-06', '2030-01-30 06:00+00');
