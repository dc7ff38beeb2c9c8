/* Keeps passwords and tokens out of what is stored or shown of a command. This goes by the usual
 * forms, so a secret that looks like any other word gets through. */
#pragma once

/* As text_shell_line, with *** for each of these:
 *   - the user, password and query of a URL;
 *   - the value of an option, variable or header with a name such as "token" or "password";
 *   - a word that begins as the tokens of well-known services do;
 *   - the value that the environment, which may be NULL, holds under such a name. */
char *secrets_shell_line(char *const *words, char *const *environment);
