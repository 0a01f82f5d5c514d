/* The options that `capture` shares with `optimize` and `apply`. */
#ifndef KB_PROJECT_CAPTURE_OPTIONS_H
#define KB_PROJECT_CAPTURE_OPTIONS_H

#include "base/settings.h"

extern const kb_option kb_option_run_limit;
extern const kb_option kb_option_top;
extern const kb_option kb_option_kernel;
extern const kb_option kb_option_precision;
extern const kb_option kb_option_source;

#endif
