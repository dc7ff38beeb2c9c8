// Appends buildguard's report to the job's summary. A report that cannot be made fails no job.
const { spawnSync } = require('node:child_process');
const { appendFileSync } = require('node:fs');

const { RUNNER_TEMP, BUILDGUARD_BUILD_ID, GITHUB_STEP_SUMMARY } = process.env;
const report = spawnSync(
  `${RUNNER_TEMP}/buildguard/bin/buildguardctl`,
  ['report', '--markdown', '--build', BUILDGUARD_BUILD_ID],
  { encoding: 'utf8' },
);
if (report.status === 0) {
  appendFileSync(GITHUB_STEP_SUMMARY, report.stdout);
} else {
  console.log(`No summary was posted: ${report.error ?? report.stderr}`);
}
