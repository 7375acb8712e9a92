-- When a rule was set as it is now. Setting it again waits for the commits from before then.
ALTER TABLE rules ADD COLUMN since BIGINT NOT NULL DEFAULT 0;
