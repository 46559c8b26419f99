#include "store/migrations.h"

#include <array>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::store {
namespace {

// One that has been released never changes: add another.
constexpr std::array kMigrations{
    R"sql(
CREATE TABLE migrations (number BIGINT PRIMARY KEY, applied_ms BIGINT NOT NULL);

-- What is true of the whole arena, such as the fingerprint of its secret.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Which server leads, among those that share the database. One row at most.
CREATE TABLE leases (holder TEXT PRIMARY KEY, expires_ms BIGINT NOT NULL);

CREATE TABLE keys (
  id TEXT PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  role TEXT NOT NULL,
  is_internal BIGINT NOT NULL,
  created_ms BIGINT NOT NULL
);

CREATE TABLE submissions (
  id TEXT PRIMARY KEY,
  slug TEXT NOT NULL,
  version BIGINT NOT NULL,
  owner TEXT NOT NULL,
  is_internal BIGINT NOT NULL,
  created_ms BIGINT NOT NULL,
  spec TEXT NOT NULL,
  sealed_secrets TEXT NOT NULL,
  source TEXT NOT NULL,
  model TEXT NOT NULL,
  artifact_id TEXT NOT NULL,
  status TEXT NOT NULL,
  status_reason TEXT NOT NULL,
  protect_when_deployed BIGINT NOT NULL,
  stage TEXT NOT NULL,
  epoch BIGINT NOT NULL,
  status_ms BIGINT NOT NULL,
  deployed_after_vote BIGINT NOT NULL,
  teardown_due_ms BIGINT NOT NULL,
  reward TEXT NOT NULL,
  why_no_reward TEXT NOT NULL,
  evaluation TEXT NOT NULL,
  thumbs_up BIGINT NOT NULL,
  thumbs_down BIGINT NOT NULL,
  UNIQUE (slug, version)
);
CREATE INDEX submissions_by_status ON submissions (status);

CREATE TABLE submission_logs (
  submission_id TEXT NOT NULL REFERENCES submissions,
  sequence BIGINT NOT NULL,
  time_ms BIGINT NOT NULL,
  level TEXT NOT NULL,
  entry TEXT NOT NULL,
  PRIMARY KEY (submission_id, sequence)
);

-- Only a flagged sample keeps its text.
CREATE TABLE safety_samples (
  submission_id TEXT NOT NULL REFERENCES submissions,
  number BIGINT NOT NULL,
  flagged TEXT,
  PRIMARY KEY (submission_id, number)
);

-- By a hash of the weights, the sizes and the hardware.
CREATE TABLE profiles (conditions TEXT PRIMARY KEY, profile TEXT NOT NULL);

-- The judge that runs on a worker, under the setting that named it. One row at most.
CREATE TABLE judges (name TEXT PRIMARY KEY, critic TEXT NOT NULL);

CREATE TABLE battles (
  id TEXT PRIMARY KEY,
  opener TEXT NOT NULL,
  voter TEXT NOT NULL,
  model_a TEXT NOT NULL REFERENCES submissions,
  model_b TEXT NOT NULL REFERENCES submissions,
  created_ms BIGINT NOT NULL,
  is_blind BIGINT NOT NULL,
  style_length BIGINT NOT NULL,
  style_markdown BIGINT NOT NULL,
  competition_id TEXT NOT NULL DEFAULT ''
);
CREATE INDEX battles_by_voter ON battles (voter);
CREATE INDEX battles_by_time ON battles (created_ms);

-- Apart from the battle, so that what people wrote can be erased while their votes count.
CREATE TABLE battle_texts (
  battle_id TEXT PRIMARY KEY REFERENCES battles,
  conversation TEXT NOT NULL,
  reply_a TEXT NOT NULL,
  reply_b TEXT NOT NULL
);

-- Append-only.
CREATE TABLE votes (
  sequence INTEGER PRIMARY KEY,
  battle_id TEXT NOT NULL UNIQUE REFERENCES battles,
  voter TEXT NOT NULL,
  model_a TEXT NOT NULL,
  model_b TEXT NOT NULL,
  winner TEXT NOT NULL,
  created_ms BIGINT NOT NULL,
  is_blind BIGINT NOT NULL,
  style_length BIGINT NOT NULL,
  style_markdown BIGINT NOT NULL,
  competition_id TEXT NOT NULL DEFAULT ''
);
CREATE INDEX votes_by_pair ON votes (model_a, model_b);
CREATE INDEX votes_by_model_a ON votes (model_a, sequence);
CREATE INDEX votes_by_model_b ON votes (model_b, sequence);
CREATE INDEX votes_by_voter ON votes (voter);

CREATE TABLE excluded_voters (voter TEXT PRIMARY KEY, created_ms BIGINT NOT NULL);

CREATE TABLE competitions (
  id TEXT PRIMARY KEY,
  display_name TEXT NOT NULL,
  submitting_from_ms BIGINT NOT NULL,
  submitting_to_ms BIGINT NOT NULL,
  evaluating_from_ms BIGINT NOT NULL,
  evaluating_to_ms BIGINT NOT NULL,
  share_ppm BIGINT NOT NULL,
  created_ms BIGINT NOT NULL
);

CREATE TABLE enrollments (
  competition_id TEXT NOT NULL REFERENCES competitions,
  submission_id TEXT NOT NULL REFERENCES submissions,
  PRIMARY KEY (competition_id, submission_id)
);

CREATE TABLE feedback (
  sequence INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  submission_id TEXT NOT NULL REFERENCES submissions,
  voter TEXT NOT NULL,
  is_thumbs_up BIGINT NOT NULL,
  is_public BIGINT NOT NULL,
  created_ms BIGINT NOT NULL
);
CREATE INDEX feedback_by_submission ON feedback (submission_id, sequence);
CREATE INDEX feedback_by_voter ON feedback (voter);
CREATE INDEX feedback_by_time ON feedback (created_ms);

-- Apart from the thumb, as a battle's texts are from its vote.
CREATE TABLE feedback_texts (
  feedback_id TEXT PRIMARY KEY REFERENCES feedback (id),
  comment TEXT NOT NULL,
  messages TEXT NOT NULL
);

-- A stack: the last is the champion, and a rollback removes it.
CREATE TABLE promotions (
  sequence INTEGER PRIMARY KEY,
  submission_id TEXT NOT NULL REFERENCES submissions,
  was_protected BIGINT NOT NULL,
  created_ms BIGINT NOT NULL
);
)sql",
    R"sql(
ALTER TABLE judges RENAME COLUMN critic TO model;
ALTER TABLE submissions RENAME COLUMN protect_when_deployed TO is_protected;
ALTER TABLE submissions ADD COLUMN phase TEXT NOT NULL DEFAULT '';
ALTER TABLE submissions ADD COLUMN deployed_after_log BIGINT NOT NULL DEFAULT 0;
UPDATE submissions SET
  is_protected = CASE status WHEN 'protected' THEN 1 ELSE is_protected END,
  phase = CASE WHEN stage = 'none' THEN 'idle' WHEN stage = 'clean_up' THEN 'cleaning_up'
               WHEN stage IN ('deploy', 'stress_check') THEN 'admitted'
               WHEN stage = 'queue' THEN 'queued' ELSE 'preparing' END,
  stage = CASE WHEN stage IN ('fetch', 'clean_up', 'none') THEN '' ELSE stage END,
  deployed_after_log = COALESCE((SELECT MAX(sequence) FROM submission_logs
    WHERE submission_id = id AND entry LIKE id || ' status is now pending%'), 0);

-- The stages of each submission's latest deployment.
CREATE TABLE stage_runs (
  submission_id TEXT NOT NULL REFERENCES submissions,
  position BIGINT NOT NULL,
  stage TEXT NOT NULL,
  state TEXT NOT NULL,
  duration_ms BIGINT NOT NULL,
  log_entry BIGINT NOT NULL,
  PRIMARY KEY (submission_id, log_entry)
);

-- Format 1 told of them only in the log. A line stands unless a later one is about the same stage
-- or an earlier one.
WITH stages (place, name) AS (VALUES (0, 'fetch'), (1, 'quantize'), (2, 'store'),
  (3, 'dependencies'), (4, 'render'), (5, 'queue'), (6, 'deploy'), (7, 'stress_check')),
forms (state, head, tail) AS (VALUES ('running', 'Running stage ', '.'),
  ('failed', 'Stage ', ' failed.'), ('done', 'Stage ', ' completed in %s.'))
INSERT INTO stage_runs
SELECT id, place, name, state, CASE state WHEN 'done' THEN 10 * CAST(replace(replace(
  substr(entry, length(name) + 21), 's', ''), '.', '') AS BIGINT) ELSE 0 END, sequence
FROM submissions JOIN submission_logs ON submission_id = id AND sequence > deployed_after_log
CROSS JOIN stages CROSS JOIN forms
WHERE entry LIKE '%tage %' AND level <> 'WARNING' AND entry LIKE head || name || tail;
DELETE FROM stage_runs WHERE EXISTS (SELECT 1 FROM stage_runs AS later
  WHERE later.submission_id = stage_runs.submission_id AND later.log_entry > stage_runs.log_entry
  AND later.position <= stage_runs.position);

-- For each reply, 1 if its prompt was truncated, plus 2 if it was cut off.
ALTER TABLE battles ADD COLUMN losses_a SMALLINT NOT NULL DEFAULT 0;
ALTER TABLE battles ADD COLUMN losses_b SMALLINT NOT NULL DEFAULT 0;

-- `live_usage` is JSON, or empty.
CREATE TABLE reply_counts (
  submission_id TEXT PRIMARY KEY REFERENCES submissions,
  replies BIGINT NOT NULL,
  truncated BIGINT NOT NULL,
  cut_off BIGINT NOT NULL,
  empty BIGINT NOT NULL,
  live_usage TEXT NOT NULL
);

-- With a base, `conversation` is a delta from that battle's. `chain_bytes` is about what must be
-- read to rebuild it, and `last_exchange` is a hash by which the chat's next turn finds it, or 0.
ALTER TABLE battle_texts ADD COLUMN base TEXT NOT NULL DEFAULT '';
ALTER TABLE battle_texts ADD COLUMN chain_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE battle_texts ADD COLUMN last_exchange BIGINT NOT NULL DEFAULT 0;
ALTER TABLE battle_texts ADD COLUMN stored_ms BIGINT NOT NULL DEFAULT 0;
CREATE INDEX battle_texts_by_base ON battle_texts (base) WHERE base <> '';
CREATE INDEX battle_texts_by_exchange ON battle_texts (last_exchange, stored_ms)
  WHERE last_exchange <> 0;
DROP INDEX battles_by_voter;
CREATE INDEX battles_by_voter ON battles (voter, created_ms);
CREATE INDEX battles_by_opener ON battles (opener);

-- Keyless visitors' battles, until they are dropped or found to have a vote.
CREATE TABLE keyless_battles (
  sequence INTEGER PRIMARY KEY,
  battle_id TEXT NOT NULL UNIQUE REFERENCES battles,
  voter TEXT NOT NULL,
  bytes BIGINT NOT NULL,
  created_ms BIGINT NOT NULL
);
CREATE INDEX keyless_battles_by_voter ON keyless_battles (voter);
CREATE INDEX keyless_battles_by_time ON keyless_battles (created_ms);

-- The battles that a submission failed to answer, how many people met those failures, and about how
-- many battles opened with a key it did answer.
ALTER TABLE submissions ADD COLUMN answered BIGINT NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD COLUMN failures BIGINT NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD COLUMN failed_voters BIGINT NOT NULL DEFAULT 0;
CREATE TABLE failed_voters (
  submission_id TEXT NOT NULL REFERENCES submissions,
  voter TEXT NOT NULL,
  PRIMARY KEY (submission_id, voter)
);

-- Why the rule retired it, for as long as that may be undone.
ALTER TABLE submissions ADD COLUMN retired_for TEXT NOT NULL DEFAULT '';
UPDATE submissions SET retired_for = CASE WHEN status_reason LIKE 'proved worse:%'
  THEN 'proved_worse' ELSE 'budget_spent' END WHERE status = 'inactive'
  AND (status_reason LIKE 'proved worse:%' OR status_reason LIKE 'battle budget spent:%');

-- Who has been champion with no promotion. The last that is not a stand-in holds the title.
CREATE TABLE titles (
  sequence INTEGER PRIMARY KEY,
  submission_id TEXT NOT NULL REFERENCES submissions,
  kind TEXT NOT NULL,
  created_ms BIGINT NOT NULL
);

-- 1 until the retirements and the title that the voter's votes caused have been undone.
ALTER TABLE excluded_voters ADD COLUMN is_new BIGINT NOT NULL DEFAULT 0;

-- A large arena's ratings, which a server shows until its first fit. One row at most.
CREATE TABLE saved_standings (conditions TEXT PRIMARY KEY, standings TEXT NOT NULL);

CREATE TABLE replays (
  id TEXT PRIMARY KEY,
  account TEXT NOT NULL,
  created_ms BIGINT NOT NULL,
  status TEXT NOT NULL,
  method TEXT NOT NULL,
  digest TEXT NOT NULL,
  definition TEXT NOT NULL,
  state TEXT NOT NULL
);
CREATE INDEX replays_by_status ON replays (status);

CREATE TABLE replay_models (
  submission_id TEXT NOT NULL REFERENCES submissions,
  replay_id TEXT NOT NULL REFERENCES replays ON DELETE CASCADE,
  PRIMARY KEY (submission_id, replay_id)
);

-- Erasing a battle's texts erases the input that was made of them, and its replies and judgements.
CREATE TABLE replay_inputs (
  id TEXT PRIMARY KEY,
  account TEXT NOT NULL,
  battle_id TEXT REFERENCES battle_texts ON DELETE CASCADE,
  stored_ms BIGINT NOT NULL,
  is_used BIGINT NOT NULL,
  bytes BIGINT NOT NULL,
  chat_id TEXT NOT NULL,
  texts TEXT NOT NULL
);
CREATE INDEX replay_inputs_by_battle ON replay_inputs (battle_id);
CREATE INDEX replay_inputs_by_time ON replay_inputs (stored_ms);
CREATE INDEX unused_replay_inputs ON replay_inputs (stored_ms) WHERE is_used = 0;
CREATE INDEX replay_inputs_by_account ON replay_inputs (account, bytes);

CREATE TABLE replay_items (
  replay_id TEXT NOT NULL REFERENCES replays ON DELETE CASCADE,
  position BIGINT NOT NULL,
  input_id TEXT NOT NULL REFERENCES replay_inputs ON DELETE CASCADE,
  PRIMARY KEY (replay_id, position)
);
CREATE INDEX replay_items_by_input ON replay_items (input_id);

CREATE TABLE replay_replies (
  input_id TEXT NOT NULL REFERENCES replay_inputs ON DELETE CASCADE,
  submission_id TEXT NOT NULL REFERENCES submissions,
  is_cut_off BIGINT NOT NULL,
  reply TEXT NOT NULL,
  PRIMARY KEY (input_id, submission_id)
);

-- A judge's verdicts. No rating of the arena's reads them.
CREATE TABLE judgements (
  input_id TEXT NOT NULL REFERENCES replay_inputs ON DELETE CASCADE,
  method TEXT NOT NULL,
  replies_digest TEXT NOT NULL,
  pick TEXT NOT NULL,
  reasons TEXT NOT NULL,
  PRIMARY KEY (input_id, method, replies_digest)
);

-- A battle's share of its models' live usage, which waits here for its vote.
ALTER TABLE battles ADD COLUMN usage_a TEXT NOT NULL DEFAULT '';
ALTER TABLE battles ADD COLUMN usage_b TEXT NOT NULL DEFAULT '';

-- Append-only. `developer` may read it besides the admins, and `fields` is JSON.
CREATE TABLE events (
  sequence BIGINT PRIMARY KEY,
  time_ms BIGINT NOT NULL,
  type TEXT NOT NULL,
  developer TEXT NOT NULL,
  fields TEXT NOT NULL
);
CREATE INDEX events_by_developer ON events (developer, sequence);

-- The verdicts that have had their event.
CREATE TABLE verdicts (
  better_id TEXT NOT NULL REFERENCES submissions,
  worse_id TEXT NOT NULL REFERENCES submissions,
  PRIMARY KEY (better_id, worse_id)
);

CREATE TABLE webhooks (
  id TEXT PRIMARY KEY,
  origin TEXT NOT NULL,
  sealed TEXT NOT NULL,
  created_ms BIGINT NOT NULL,
  types TEXT NOT NULL,
  paused_until_ms BIGINT NOT NULL,
  is_gone BIGINT NOT NULL,
  delivered_ms BIGINT NOT NULL,
  failed_ms BIGINT NOT NULL,
  failure TEXT NOT NULL
);

-- The events that a webhook has not yet taken.
CREATE TABLE deliveries (
  webhook_id TEXT NOT NULL REFERENCES webhooks,
  sequence BIGINT NOT NULL REFERENCES events,
  attempts BIGINT NOT NULL,
  due_ms BIGINT NOT NULL,
  PRIMARY KEY (webhook_id, sequence)
);
CREATE INDEX deliveries_by_time ON deliveries (webhook_id, due_ms, sequence);

-- What a hosted model's endpoint has said that it is.
CREATE TABLE reported_versions (
  submission_id TEXT NOT NULL REFERENCES submissions,
  version TEXT NOT NULL,
  first_seen_ms BIGINT NOT NULL,
  last_seen_ms BIGINT NOT NULL,
  PRIMARY KEY (submission_id, version)
);

-- As store/tags.h describes them. Erasure empties them, which is the one change that a vote sees.
ALTER TABLE battles ADD COLUMN tags TEXT NOT NULL DEFAULT '';
ALTER TABLE battles ADD COLUMN character_tag TEXT NOT NULL DEFAULT '';
ALTER TABLE votes ADD COLUMN tags TEXT NOT NULL DEFAULT '';
ALTER TABLE votes ADD COLUMN character_tag TEXT NOT NULL DEFAULT '';

-- A rollback now marks a promotion, so that its grounds stay on record.
ALTER TABLE promotions ADD COLUMN undone_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE promotions ADD COLUMN promoted_by TEXT NOT NULL DEFAULT '';
ALTER TABLE promotions ADD COLUMN note TEXT NOT NULL DEFAULT '';
ALTER TABLE promotions ADD COLUMN evidence TEXT NOT NULL DEFAULT '';
ALTER TABLE promotions ADD COLUMN is_forced BIGINT NOT NULL DEFAULT 0;

-- As store/imports.h describes them. The state is running, done, abandoned or undone. A finished
-- one keeps the numbers from after_vote + 1 to last_vote for good.
CREATE TABLE imports (
  id BIGINT PRIMARY KEY,
  created_ms BIGINT NOT NULL,
  imported_by TEXT NOT NULL,
  state TEXT NOT NULL,
  digest BIGINT NOT NULL DEFAULT 0,
  series BIGINT NOT NULL DEFAULT 0,
  after_vote BIGINT NOT NULL DEFAULT 0,
  last_vote BIGINT NOT NULL DEFAULT 0,
  model_ids TEXT NOT NULL DEFAULT '',
  report TEXT NOT NULL DEFAULT ''
);
CREATE INDEX imports_by_last_vote ON imports (last_vote);

-- A model is a place in the import's model_ids, and a row stands for `repeats` votes.
CREATE TABLE imported_votes (
  import_id BIGINT NOT NULL,
  position BIGINT NOT NULL,
  fingerprint BIGINT NOT NULL,
  voter TEXT NOT NULL,
  model_a BIGINT NOT NULL,
  model_b BIGINT NOT NULL,
  winner TEXT NOT NULL,
  repeats BIGINT NOT NULL,
  created_ms BIGINT NOT NULL,
  style_length BIGINT NOT NULL,
  style_markdown BIGINT NOT NULL,
  tags TEXT NOT NULL,
  character_tag TEXT NOT NULL,
  PRIMARY KEY (import_id, position)
);

-- At most one has not stopped. `serving` lists the submissions that it keeps deployed.
CREATE TABLE experiments (
  id TEXT PRIMARY KEY,
  created_ms BIGINT NOT NULL,
  stopped_ms BIGINT NOT NULL,
  phase BIGINT NOT NULL,
  serving TEXT NOT NULL,
  progress TEXT NOT NULL,
  plan TEXT NOT NULL
);
CREATE INDEX experiments_by_end ON experiments (stopped_ms, id, phase);

-- `due_ms` is when the user's next day of return is over, or 0.
CREATE TABLE experiment_users (
  experiment_id TEXT NOT NULL REFERENCES experiments,
  voter TEXT NOT NULL,
  due_ms BIGINT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (experiment_id, voter)
);
CREATE INDEX experiment_users_by_due ON experiment_users (experiment_id, due_ms) WHERE due_ms > 0;

CREATE TABLE signals (
  experiment_id TEXT NOT NULL REFERENCES experiments,
  voter TEXT NOT NULL,
  digest TEXT NOT NULL,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  PRIMARY KEY (experiment_id, voter, digest)
);

CREATE TABLE experiment_points (
  experiment_id TEXT NOT NULL REFERENCES experiments,
  time_ms BIGINT NOT NULL,
  point TEXT NOT NULL,
  PRIMARY KEY (experiment_id, time_ms)
);

-- For a while, so that no server stores what a user did before they were erased.
CREATE TABLE erased_users (voter TEXT PRIMARY KEY, erased_ms BIGINT NOT NULL);

-- Both stay empty unless retention.behaviour_pairs is on.
CREATE TABLE offered_replies (
  sequence INTEGER PRIMARY KEY,
  voter TEXT NOT NULL,
  context TEXT NOT NULL,
  created_ms BIGINT NOT NULL,
  submission_id TEXT NOT NULL,
  reply TEXT NOT NULL
);
CREATE INDEX offered_replies_by_context ON offered_replies (voter, context);
CREATE INDEX offered_replies_by_time ON offered_replies (created_ms);

CREATE TABLE behaviour_pairs (
  sequence INTEGER PRIMARY KEY,
  voter TEXT NOT NULL,
  created_ms BIGINT NOT NULL,
  source TEXT NOT NULL,
  chosen_model TEXT NOT NULL,
  rejected_model TEXT NOT NULL,
  texts TEXT NOT NULL
);
CREATE INDEX behaviour_pairs_by_voter ON behaviour_pairs (voter);
CREATE INDEX behaviour_pairs_by_time ON behaviour_pairs (created_ms);

-- The browsers that are signed in.
CREATE TABLE sessions (
  id TEXT PRIMARY KEY,
  key_pseudonym TEXT NOT NULL,
  expires_ms BIGINT NOT NULL
);
)sql",
};

}  // namespace

Migrations all_migrations() { return kMigrations; }

std::size_t format_of(Sql& sql, Migrations known) {
  if (!sql.has_table("migrations")) return 0;
  const std::size_t format = sql.query("SELECT MAX(number) FROM migrations")[0].integer(0);
  if (format > known.size()) {
    throw invalid(concat("The database has format ", format,
                         " and this version of Corral knows only up to ", known.size(),
                         "; run the newer version."));
  }
  return format;
}

// The format is read in each transaction, since another server may be starting too.
void migrate(Sql& sql, Migrations migrations) {
  for (bool is_current = false; !is_current; sql.query("COMMIT")) {
    sql.begin(true);
    const std::size_t format = format_of(sql, migrations);
    is_current = format == migrations.size();
    if (is_current) continue;
    sql.run_script(migrations[format]);
    sql.query("INSERT INTO migrations VALUES (?, ?)",
              {static_cast<std::int64_t>(format + 1), now_ms()});
  }
}

}  // namespace corral::store
