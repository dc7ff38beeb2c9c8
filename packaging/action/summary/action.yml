name: buildguard's summary
description: Post buildguard's report when the job ends, whether or not it failed
runs:
  using: node24
  main: main.js
  post: post.js
