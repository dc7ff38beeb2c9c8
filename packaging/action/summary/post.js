// Appends buildguard's report to the job's summary, with what has grown since the last run that passed.
// A report that cannot be made fails no job.
const { spawnSync } = require('node:child_process');
const { appendFileSync, existsSync, writeFileSync } = require('node:fs');
const { dirname } = require('node:path');

const { RUNNER_TEMP, GITHUB_STEP_SUMMARY, ACTION_BUILDGUARD_BUILD, ACTION_BUILDGUARD_HISTORY } = process.env;

function ask(...words) {
  const done = spawnSync(
    `${RUNNER_TEMP}/buildguard/bin/buildguardctl`,
    [...words, '--state-dir', dirname(ACTION_BUILDGUARD_HISTORY)],
    { encoding: 'utf8', maxBuffer: Infinity },
  );
  if (done.status !== 0) throw new Error(done.error ?? done.stderr);
  return done.stdout;
}

// The name makes the cache take it along with the history. The cache is saved after this step.
function compareAndKeep(report) {
  const kept = ACTION_BUILDGUARD_HISTORY.replace(/\*$/, 'report.json');
  try {
    if (existsSync(kept)) {
      appendFileSync(GITHUB_STEP_SUMMARY, ask('compare', '--markdown', kept, ACTION_BUILDGUARD_BUILD));
    }
  } finally {
    writeFileSync(kept, report);
  }
}

try {
  const report = ask('report', '--json', '--all', '--build', ACTION_BUILDGUARD_BUILD);
  const { jobs, verdict } = JSON.parse(report).build;
  if (jobs || verdict) {
    appendFileSync(GITHUB_STEP_SUMMARY, ask('report', '--markdown', '--build', ACTION_BUILDGUARD_BUILD));
  } else {
    console.log('No summary was posted, since nothing was compiled.');
  }
  if (verdict?.cause === 'memory') {
    console.log(`::warning title=buildguard::${verdict.text.replaceAll('%', '%25')}`);
  }
  if (jobs) compareAndKeep(report);
} catch (error) {
  console.log(`The summary is incomplete: ${error.message}`);
}
