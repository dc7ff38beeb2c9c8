// An action must have a main step, but this one has work only in post.js.
