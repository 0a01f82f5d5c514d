/* Changes the few keywords that nvcc takes and NVRTC does not. */
#ifndef KB_PROJECT_INIT_KEYWORDS_H
#define KB_PROJECT_INIT_KEYWORDS_H

/* Drops "register", which compilers ignore. Constant reals that are computed from each other become
 * constexpr. The caller frees the result. */
char *kb_keywords_adapt(const char *code);

#endif
