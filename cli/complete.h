/* The words that a shell's completion offers. The shell adds the names of files. */
#ifndef KB_CLI_COMPLETE_H
#define KB_CLI_COMPLETE_H

/* Prints what the last of the words may become, one to a line. They follow the program's name. */
void kb_complete(int count, const char *const *words);

#endif
