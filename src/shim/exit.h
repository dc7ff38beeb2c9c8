/* The ways in which the shim learns that its process is exiting. */
#pragma once

/* For the constructor, in the build's own process. */
void exit_add_hooks(void);
