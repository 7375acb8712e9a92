-- JSON: for each member of a local group whose membership ends, when.
ALTER TABLE principals ADD COLUMN member_ends TEXT NOT NULL DEFAULT '{}';

-- An issuer's groups count for a webhook's owner and an operation's opener only while a token vouches for them. No token
-- of a webhook's owner is known yet, and an opener's groups last through the lease that it has.
UPDATE webhooks SET owner = replace(owner, '"groups":[', '"vouched":{"start":0,"end":0},"groups":[')
WHERE owner LIKE '%"name":"user:%';
UPDATE operations
SET opener = replace(opener, '"groups":[', '"vouched":{"start":0,"end":' || CAST(lease_until AS TEXT) || '},"groups":[')
WHERE ended_at IS NULL AND opener LIKE '%"name":"user:%';
