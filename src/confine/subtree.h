/* Getting a v2 cgroup to pass its memory controller down. The kernel allows that only while the
 * cgroup holds no process, the root excepted, and libcgroup has no way to step aside. */
#pragma once

/* Where this process is in the way, it moves to a sibling of child_dir, whose path it leaves in
 * *side_dir. Returns NULL, or the reason for its failure. The caller frees both. */
char *subtree_open(const char *dir, const char *child_dir, char **side_dir);

/* Takes the controller back, returns those in side_dir to dir, and removes side_dir. */
void subtree_close(const char *dir, const char *side_dir);
